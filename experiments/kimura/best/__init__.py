"""Our own agents, which ship as `pretrained`."""
