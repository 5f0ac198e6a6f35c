version: 1
rules:
  - source: platform/regcred
    toNamespaces: ["team-*"]
    exclude:
      - team-old
    selector: tier in (web, api)
    attach: [default]
