name:
