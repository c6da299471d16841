"""Learn to make hardware and programs smaller and faster."""
