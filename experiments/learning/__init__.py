"""How quickly the CPU presets learn, and which of their methods that is owed to."""
