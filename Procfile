web: HOST=0.0.0.0 exec python -m bot run
