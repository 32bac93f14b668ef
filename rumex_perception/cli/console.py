from rich.console import Console

# Markup stays off so that brackets in a file's name print as they are.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
