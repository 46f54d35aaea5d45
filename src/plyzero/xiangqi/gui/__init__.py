"""Any agent as the engine of a Xiangqi GUI, by UCCI or UCI."""
