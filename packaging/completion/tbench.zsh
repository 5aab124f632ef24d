#compdef tbench
# Completion for tbench, which works out the candidates itself.

local -a typed lines paths described suffix
local line result=1
typed=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
typed=("${(@)typed/#\~\//$HOME/}")
lines=(${(f)"$("$typed[1]" __complete "${(@)typed[2,-1]}" 2>/dev/null)"})
paths=(${=lines[1]})

for line in $lines[2,-1]; do
    described+=("${${line//:/\\:}/$'\t'/:}")
done
[[ $described[1] == *= ]] && suffix=(-S '')
_describe tbench described "${suffix[@]}" && result=0

compset -P '--[^=]##='
case $paths[1] in
folders) _files -/ && result=0 ;;
files) _files -g "*${paths[2]:+.(#i)(${(j:|:)paths[2,-1]})}(-.)" && result=0 ;;
esac
return result
