expect 600 "$(total 100 200 300)"
expect 0 "$(total)"
