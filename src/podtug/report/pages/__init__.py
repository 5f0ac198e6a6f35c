"""The templates and style of the HTML pages, and the layout of what they draw."""
