#compdef dovetail
# Completion for dovetail. To load it, after compinit: source <(dovetail completion zsh)
_dovetail() {
  local line name
  local -a whole open
  for line in ${(f)"$(${${(Q)words[1]}/#\~/$HOME} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    name=${line%%$'\t'*}
    case $name in
      :files) compset -P '--[^=]#='; _files; return ;;
      :folders) compset -P '--[^=]#='; _files -/; return ;;
      *=) open+=("${name//:/\\:}:${line#*$'\t'}") ;;
      *) whole+=("${name//:/\\:}${${line#*$'\t'}:+:}${line#*$'\t'}") ;;
    esac
  done
  _describe value whole -- open -S ''
}

if [[ $funcstack[1] == _dovetail ]]; then
  _dovetail "$@"
else
  compdef _dovetail dovetail
fi
