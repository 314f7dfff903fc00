"""Looking into pictures, sound and film."""
