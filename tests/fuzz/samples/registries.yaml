mirrors:
  "r.example.com:5000":
    endpoint:
      - https://m.example.com
    rewrite:
      "^team/(.*)": "copy/$1_old"
configs:
  m.example.com:
    auth:
      username: node
      password: hunter2
