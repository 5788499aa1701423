def f():
 for a in[]:
  try:
   a
  finally:
   continue