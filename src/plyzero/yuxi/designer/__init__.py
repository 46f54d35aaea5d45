"""Tools for a designer of Yuxi's cards. `plyzero.yuxi` is their public face."""
