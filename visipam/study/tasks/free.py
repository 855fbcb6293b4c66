"""A marker may go anywhere on the target's picture."""

from visipam.study.tasks import ResponseType


class Free(ResponseType):
    label = "Anywhere"
