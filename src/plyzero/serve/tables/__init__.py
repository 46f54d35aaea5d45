"""How each game is set up, shown and clicked. The rest of the server, and the page, know none."""
