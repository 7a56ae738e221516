"""What the analyses share: the types that they take and return, their words and their drawing."""
