"""The estimator's pictures and notebook display."""


class DisplayMixin:
    pass
