a: &s
 env:
  <<: *s