"""Every option, declared once for the shell, Python and the server."""
