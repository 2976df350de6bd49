"""The functions that users call. The commands are thin layers over them."""
