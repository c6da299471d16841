"""From a user's RTL to blocks of arithmetic and the glue logic around them."""
