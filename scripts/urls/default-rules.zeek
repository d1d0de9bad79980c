##! The built-in rules. docs/urls.md explains the columns.

@load ./rules

module Muster::URLs;

# Broken clients climb out of the root on their way to files like these.
const web_content = "\\.(s?html?|php|aspx?|jsp|cfm|css|js|json|gif|jpe?g|png|svg|ico|webp|woff2?|ttf|pdf|docx?|xlsx?|pptx?|swf|mp[34])$|/$";

const default_rules = vector(
# Account files
	Rule($name="unix-accounts", $severity="high", $part="file", $how="regex", $value="^/etc/(master\\.)?passwd-?$|^/etc/g?shadow-?$|^/etc/group$|^/etc/sudoers$"),
	Rule($name="htpasswd", $severity="high", $part="file", $how="regex",
	    $value="/\\.ht(passwd|digest)[^/]*$"),
	Rule($name="windows-system", $severity="high", $part="file", $how="regex",
	    $value="^/(win(dows|nt)/)?(win|boot|system)\\.ini$"),
	Rule($name="windows-system", $severity="high", $part="file", $how="regex",
	    $value="/system32/(config/|drivers/etc/|cmd\\.exe$)|/repair/sam$"),
	# Other system files
	Rule($name="unix-system", $severity="medium", $part="file", $how="regex", $value="^/etc/(motd|issue|hosts|hostname|fstab|crontab|os-release|resolv\\.conf)$"),
	Rule($name="process-state", $severity="high", $part="file", $how="regex", $value="^/proc/(self|[0-9]+)/(environ|cmdline|maps|mounts|status|fd/|cwd/|root/)"),
	Rule($name="system-traversal", $severity="medium", $part="traversal",
	    $how="regex", $value="^/etc/|^/proc/|^/root/|^/boot/|^/var/(log|run|lib|spool|mail)/|^/usr/(local/)?(etc|s?bin)/|^/bin/(ba|da)?sh$|^/windows/|^/winnt/",
	    $unless=web_content),
	Rule($name="system-file-parameter", $severity="high", $part="query",
	    $how="regex",
	    $value="=(file:|php://filter/[^&]*resource=)?/+etc/+(passwd|shadow)",
	    $unless="(^|&)(q|s|query|search|keywords?|terms?|text|title)=/+etc/"),
	# Keys and credentials
	Rule($name="ssh-keys", $severity="high", $part="file", $how="regex", $value="/\\.ssh/|/id_(rsa|dsa|ecdsa|ed25519)$|/ssh_host_[a-z0-9]+_key$"),
	Rule($name="tls-key", $severity="high", $part="file", $how="regex", $value="/(server|private|privatekey|ssl|tls|localhost)\\.key$|/privkey\\.pem$"),
	Rule($name="cloud-credentials", $severity="high", $part="file", $how="regex", $value="/\\.aws/|/\\.s3cfg$|/s3cmd\\.ini$|/\\.kube/config$|/\\.docker/config\\.json$|/\\.azure/|/gcloud/credentials|/serviceaccount/token$|/terraform\\.tfstate"),
	Rule($name="tool-credentials", $severity="high", $part="file", $how="regex", $value="/\\.netrc$|/\\.npmrc$|/\\.pypirc$|/\\.pgpass$|/\\.my\\.cnf$|/\\.git-credentials$|/\\.ftpconfig$|/sftp-config\\.json$|/remote-sync\\.json$|/\\.vscode/(sftp|ftp-sync)\\.json$"),
	Rule($name="shell-history", $severity="medium", $part="file", $how="regex",
	    $value="/\\.(bash|zsh|sh|mysql|psql|python)_history$"),
	# Source control and deployment
	Rule($name="git-directory", $severity="high", $part="file", $how="regex",
	    $value="/\\.git(/|$)"),
	Rule($name="vcs-directory", $severity="high", $part="file", $how="regex",
	    $value="/\\.svn/|/\\.hg/|/\\.bzr/"),
	Rule($name="env-file", $severity="high", $part="file", $how="regex",
	    $value="/\\.env([._~-][^/]*|[0-9]+)?$"),
	Rule($name="ci-config", $severity="low", $part="file", $how="regex",
	    $value="/\\.gitlab-ci\\.yml$|/\\.circleci/config\\.yml$",
	    $unless="/(blob|raw|tree|blame)/"),
	Rule($name="ds-store", $severity="low", $part="file", $how="suffix",
	    $value="/.ds_store"),
	# Applications' configuration, logs and backups
	Rule($name="wordpress-config", $severity="high", $part="file", $how="regex",
	    $value="[/.]wp-config([._-][^/]*)?$", $unless="/wp-config[^/]*\\.(html?|css|js|png|jpe?g|gif)$|/wp-config(-php)?(-[a-z0-9]+){2,}$"),
	Rule($name="server-config", $severity="medium", $part="file", $how="regex", $value="/\\.htaccess([._~-][^/]*)?$|/web\\.config([._~][^/]*)?$|/web-inf/(web\\.xml$|classes/)|/connectionstrings\\.config$"),
	Rule($name="app-config", $severity="high", $part="file", $how="regex", $value="/config/(database|secrets|parameters)\\.ya?ml$|/config/master\\.key$|/app/etc/(local\\.xml|env\\.php)$|/sites/default/settings\\.php|/appsettings\\.(production|development)\\.json$"),
	Rule($name="app-internals", $severity="medium", $part="file", $how="regex", $value="/actuator/(env|heapdump)$|/_profiler/(open|phpinfo)$|/laravel\\.log$|/wp-content/debug\\.log$"),
	Rule($name="source-backup", $severity="medium", $part="file", $how="regex", $value="\\.php(~|[._](bak|old|orig|save|swp|swo))$|/config\\.(bak|old|swp)$"),
	Rule($name="site-backup", $severity="medium", $part="file", $how="regex", $value="^/(backups?/)?(backup|dump|db|database|mysql|site|www)\\.sql(\\.(gz|bz2|zip))?$|^/backup\\.(zip|tar|tar\\.gz|tgz|rar|7z)$"),
	# Targets built to defeat inspection
	Rule($name="disguised-traversal", $severity="medium", $part="anomaly",
	    $how="equals", $value="disguised-traversal"),
	Rule($name="over-encoded", $severity="low", $part="anomaly", $how="equals",
	    $value="over-encoded"),
	Rule($name="over-complex", $severity="low", $part="anomaly", $how="equals",
	    $value="over-complex"),
	Rule($name="oversized-target", $severity="low", $part="anomaly", $how="equals",
	    $value="oversized-target"));
