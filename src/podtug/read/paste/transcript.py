"""Turns the stretches between records into messages, in the order of the paste, so that no text is lost."""

import re

from podtug.model.message import Message, Ref
from podtug.model.snapshot import Snapshot
from podtug.read.paste.cleaning import Paste
from podtug.read.paste.events import message_end

_PARAGRAPH = re.compile(r"[^\s`][^\n]*+(?:\n(?![^\S\n]*+\n)[^\n]*+)*+")


class Transcript:
    def __init__(self, paste: Paste, snapshot: Snapshot) -> None:
        self._paste, self._messages = paste, snapshot.messages
        self._open: Message | None = None
        self._header_end = -1
        self.done = 0  # all the text before this offset is accounted for
        self.block = snapshot.messages[-1].block + 1 if snapshot.messages else 0
        self.about: Ref | None = None  # of loose text and log lines
        self.container = ""

    def skip(self, end: int) -> int:
        self.done = end
        return end

    def open(self, message: Message, start: int) -> None:
        """Begins a message, whose text runs from `start` to the next record or empty line."""
        self._open, self.done = message, start

    def extend_header(self, anchor: re.Match[str]) -> int:
        self._header_end = anchor.end()
        return anchor.end()

    def quotes(self, anchor: re.Match[str]) -> bool:
        """Whether this log line is part of the open message: journald relays klog, and errors quote a runtime."""
        if not self._open:
            return False
        before = self._paste.text[max(self.done, anchor.start() - 20) : anchor.start()]
        gap = before[len(before.rstrip()) :]
        follows_header = anchor.start() - len(gap) == self._header_end
        return follows_header or (anchor.lastgroup == "log" and before.endswith((": ", "=", '"', "(")))

    def flush(self, stop: int) -> str:
        """Adds the messages that end before `stop`, and returns the loose text among them."""
        text, loose = self._paste.text, []
        for paragraph in _PARAGRAPH.finditer(text, self.done, stop):
            start, end = paragraph.span()
            if message := self._open:
                self.add(message, start, message_end(message, text, start, end) if message.reason else end)
                self._open = None
            else:
                loose.append(paragraph[0].strip())
                if any(map(str.isalnum, paragraph[0])):
                    self.add(Message("", about=self.about, container=self.container), start, end)
        if self._open:  # the paste was cut after the event's columns
            self.add(self._open, self.done, self.done)
        self._open, self.done = None, max(self.done, stop)
        return "\n".join(loose)

    def add(self, message: Message, start: int, end: int) -> None:
        message.text = self._paste.text[start:end].rstrip(" \t\n`")
        message.source, message.line, message.block = self._paste.source, self._paste.line_at(start), self.block
        message.breaks = self._paste.breaks(start, start + len(message.text))
        self._messages.append(message)
