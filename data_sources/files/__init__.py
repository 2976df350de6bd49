"""Users' files, from raw cells to panels."""
