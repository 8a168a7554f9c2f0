"""`read`: the digits in photos and scans."""
