#!/usr/bin/env bash
# Calls the demo's shop. The server has reflection, so grpcurl needs no proto file.
set -euo pipefail

server=${ALTQUERY_SERVER:-127.0.0.1:50051}
options=(-max-time 30)
[[ ${ALTQUERY_TLS:-} == 1 ]] || options+=(-plaintext)
# grpcurl reads the variable itself, which keeps the token out of the process list.
[[ -z ${ALTQUERY_TOKEN:-} ]] || options+=(-expand-headers -H 'authorization: Bearer ${ALTQUERY_TOKEN}')

grpcurl "${options[@]}" "$server" list altquery.v1.QueryService

grpcurl "${options[@]}" -d '{"query": "telly", "page_size": 3, "ids_only": true}' \
  "$server" altquery.v1.QueryService/Search

grpcurl "${options[@]}" -d '{"query": "telly"}' "$server" altquery.v1.QueryService/Expand

grpcurl "${options[@]}" -d '{"prefix": "desk"} {"prefix": "desk l", "limit": 3, "hit_count": 1}' \
  "$server" altquery.v1.QueryService/Preview
