same answer.txt "$(cat /app/answer.txt)" '10.0.1.21 54
10.0.0.51 47
10.0.1.1 46'
