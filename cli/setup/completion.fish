# Completion for dovetail. To load it: dovetail completion fish | source
function __dovetail_candidates
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l word (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~/' $HOME/ -- $words[1])
    command --query $program; or return
    set -l lines (command $program __complete $words[2..] "$word" 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$word")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$word")
    switch "$lines"
        case :files
            set lines "$option"(__fish_complete_path "$value")
        case :folders
            set lines "$option"(__fish_complete_directories "$value")
    end
    string join \n -- $lines
end
complete --command dovetail --no-files --arguments '(__dovetail_candidates)'
