for a in;do case a in a)a<<E
$()
E
;;esac done