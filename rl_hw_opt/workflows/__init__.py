"""The public workflows. They join the products with Ray and with the pool, and print nothing."""
