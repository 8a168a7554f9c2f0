"""Results as text, HTML, JSON and charts."""
