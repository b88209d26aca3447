"""The live board, the final board and the exact results."""
