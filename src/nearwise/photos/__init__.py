"""From a photo to the digits in it."""
