"""Result frames as tables, charts, HTML and terminal output."""
