"""What every package may use: options, figures and the terminal."""
