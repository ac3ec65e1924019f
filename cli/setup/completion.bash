# Completion for dovetail. To load it: source <(dovetail completion bash)
_dovetail() {
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  # COMP_WORDS is also split at : and =, which a policy's parameters hold.
  # shellcheck disable=SC2162
  read -a words <<<"$line"
  [[ $line == *[^\\][[:space:]] ]] && words+=("")
  local settled=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    case $candidate in
      :files) compopt -o default ;;
      :folders) compopt -o dirnames ;;
      *) COMPREPLY+=("${candidate#"$settled"}") ;;
    esac
    [[ $candidate != *= ]] || compopt -o nospace
  done < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _dovetail dovetail
