"""Our own player, which ships as `pretrained`."""
