"""The trueboard service and command. Its modules are internal; programs use `trueboard_client`."""
