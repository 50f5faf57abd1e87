cd /app/shop
export GIT_NO_REPLACE_OBJECTS=1
same discounts "$(git rev-parse 'refs/heads/discounts^{commit}')" ddf84cd44686585fbdc296a033089d3e6ed33b88
same main "$(git rev-parse refs/heads/main)" 382d5ec07fb82055363d71edbe2f050e214b6d3e
same 'checked out' "$(git symbolic-ref HEAD)" refs/heads/main
same 'uncommitted work' "$(tr '\n' '|' <prices)" 'tea 400|coffee 500|cake 350|'
