class DeskhandError(Exception):
    """A failure whose message is one line for the owner: the cause and, if there is one, the remedy."""
