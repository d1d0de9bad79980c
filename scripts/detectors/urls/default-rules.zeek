##! The built-in rules. docs/urls.md explains the columns.

@load ./rules

module Muster::URLs;

# Broken clients climb out of the root on their way to files like these.
const web_content = "\\.(s?html?|php|aspx?|jsp|cfm|css|js|json|gif|jpe?g|png|svg|ico|webp|woff2?|ttf|pdf|docx?|xlsx?|pptx?|swf|mp[34])$|/$";

# Adobe's CMS keeps its pages' parts there.
const web_content_or_cms = web_content + "|^/etc/(clientlibs|designs|tags)/";

const unix_system =
    "^/etc/(motd|issue|hosts|hostname|fstab|crontab|os-release|resolv\\.conf)$";
const system_files = "^/var/(log|run|lib|spool|mail|www|adm|cache|backups|db|local|tmp|cpanel)/|^/usr/(local|etc|s?bin|lib|share|home|pkg)/|^/sys/(block|bus|class|dev|devices|firmware|fs|kernel|module|power)(/|$)|^/opt/.*/(conf|etc|logs?)/|/system32/|/syswow64/|/inetpub/|/xampp/|/wamp/|/windows/(debug|panther|repair|temp)/|/windows/[^/]*\\.(ini|log)$|/apache2?[24]?/(conf|logs)/";
const config_file = "/config(uration)?([._-][a-z]+)?\\.(ya?ml|toml|ini|inc|php|py|rb|pl|env)$|/config[._-](dev|prod|production|test|local|sample|backup)\\.[a-z]+$";
const settings_and_logs =
    "\\.conf$|\\.cnf$|\\.ini$|\\.log$|_log$|\\.properties$|" + config_file;
const hidden_file = "/\\.[a-z]";

# The general rules leave these to the rules that name them, so that an exemption or
# an "off" for one of those holds.
const other_rules = "/\\.git(/|$|hub|ignore|lab-ci|-credentials)|/\\.(env|ht|ds_store|circleci)|/\\.(svn|hg|bzr|ssh|aws|azure)/|/\\.(kube|docker)/config|wp-config|web\\.config|\\.php(~|[._](bak|old|orig|save|sw.))$|/config/(database|secrets|parameters)\\.|/sites/default/|/wp-content/debug|^/(backups?/)?(backup|dump|db|database|mysql|site|www)\\.sql";

# Hidden names that ordinary sites and clients use, and links that have lost a file's name.
const other_rules_or_content = other_rules + "|" + "\\.(s?html?|aspx?|jsp|cfm|css|js|gif|jpe?g|png|svg|ico|webp|woff2?|ttf|pdf|docx?|xlsx?|pptx?|swf|mp[34])$"
    + "|" + "/\\.(well-?known|netlify|vite|pnpm|auth|rest|resources|imaging|thumbs?|tmb|disk|treeinfo|discinfo|index|meta|z(array|attrs|group|metadata))(/|$)|/\\.(rss|xml|txt|csv|nc)$";

const search_parameter = "(^|&)(q|query|search|keywords?|terms?|text|title)=";

const missing = "404,410";
const refused = "400,403,404,410";
const refused_or_redirected = "400,403,404,410,3xx";

const default_rules = vector(
# Account files
	Rule($name="unix-accounts", $severity="high", $part="site-file", $how="regex", $value="^/etc/(master\\.)?passwd-?$|^/etc/g?shadow-?$|^/etc/group$|^/etc/sudoers$"),
	Rule($name="htpasswd", $severity="high", $part="anywhere", $how="regex",
	    $value="/\\.ht(passwd|digest)[^/]*$"),
	Rule($name="windows-system", $severity="high", $part="anywhere", $how="regex",
	    $value="^/(win(dows|nt)/)?(win|boot|system)\\.ini$"),
	Rule($name="windows-system", $severity="high", $part="anywhere", $how="regex",
	    $value="/system32/(config/|drivers/etc/|cmd\\.exe$)|/repair/sam$"),
	# Other system files
	Rule($name="unix-system", $severity="medium", $part="site-file", $how="regex",
	    $value=unix_system),
	Rule($name="process-state", $severity="high", $part="anywhere", $how="regex", $value="^/proc/(self|[0-9]+)/(environ|cmdline|maps|mounts|status|fd/|cwd/|root/)"),
	Rule($name="system-traversal", $severity="medium", $part="traversal",
	    $how="regex", $value="^/etc/|^/proc/|^/root/|^/boot/|^/var/(log|run|lib|spool|mail)/|^/usr/(local/)?(etc|s?bin)/|^/bin/(ba|da)?sh$|^/windows/|^/winnt/",
	    $unless=web_content),
	Rule($name="system-traversal", $severity="medium", $part="traversal",
	    $how="regex", $value=system_files, $unless=web_content),
	Rule($name="system-traversal", $severity="medium", $part="traversal",
	    $how="regex", $value=hidden_file, $unless=other_rules_or_content),
	Rule($name="system-traversal", $severity="medium", $part="traversal",
	    $how="regex", $value=settings_and_logs,
	    $unless=other_rules_or_content),
	Rule($name="system-file-parameter", $severity="high", $part="value",
	    $how="regex", $value="^/etc/(master\\.)?passwd|^/etc/g?shadow|^/etc/group$|^/etc/sudoers"),
	Rule($name="system-file-parameter", $severity="low", $part="value",
	    $how="regex",
	    $value="^/etc/|^/proc/|^/root/\\.|^/boot/(grub|config|vmlinuz)",
	    $unless=web_content_or_cms),
	Rule($name="system-file-parameter", $severity="medium", $part="value",
	    $how="regex", $value=unix_system),
	Rule($name="system-file-parameter", $severity="low", $part="value",
	    $how="regex", $value=system_files, $unless=web_content_or_cms),
	Rule($name="system-path", $severity="medium", $part="site-path", $how="regex", $value="^/proc/|^/sys/(block|bus|class|dev|devices|firmware|fs|hypervisor|kernel|module|power)(/|$)",
	    $status=refused_or_redirected, $unless=web_content),
	# Keys and credentials
	Rule($name="ssh-keys", $severity="high", $part="anywhere", $how="regex", $value="/\\.ssh/|/id_(rsa|dsa|ecdsa|ed25519)$|/ssh_host_[a-z0-9]+_key$"),
	Rule($name="tls-key", $severity="high", $part="anywhere", $how="regex", $value="/(server|private|privatekey|ssl|tls|localhost)\\.key$|/privkey\\.pem$"),
	Rule($name="cloud-credentials", $severity="high", $part="anywhere",
	    $how="regex", $value="/\\.aws/|/\\.s3cfg$|/s3cmd\\.ini$|/\\.kube/config$|/\\.docker/config\\.json$|/\\.azure/|/gcloud/credentials|/serviceaccount/token$|/terraform\\.tfstate"),
	Rule($name="tool-credentials", $severity="high", $part="anywhere",
	    $how="regex", $value="/\\.netrc$|/\\.npmrc$|/\\.pypirc$|/\\.pgpass$|/\\.my\\.cnf$|/\\.git-credentials$|/\\.ftpconfig$|/sftp-config\\.json$|/remote-sync\\.json$|/\\.vscode/(sftp|ftp-sync)\\.json$"),
	Rule($name="shell-history", $severity="medium", $part="anywhere", $how="regex",
	    $value="/\\.(bash|zsh|sh|mysql|psql|python)_history$"),
	Rule($name="cloud-credentials", $severity="high", $part="anywhere",
	    $how="regex", $value="/\\.boto$|/\\.gsutil/|/\\.oci/|/\\.terraformrc$|/\\.terraform(\\.d)?/|\\.tfvars(\\.json)?$|/\\.vault-token$|/\\.dockercfg$|/rclone\\.conf$|/aws_credentials$|/aws-credentials$|/aws\\.(json|ya?ml)$|^/credentials\\.(json|csv|ya?ml|xml|db)$|^/secrets\\.(json|ya?ml)$|/service-?account(-?key)?\\.json$|/client_secrets?\\.json$"),
	Rule($name="tool-credentials", $severity="high", $part="anywhere",
	    $how="regex", $value="/\\.gnupg/|/\\.gem/credentials|/\\.m2/settings|/\\.composer/auth|/\\.cargo/credentials|/\\.mylogin\\.cnf$|/\\.rhosts$|/\\.msmtprc$|/\\.envrc$|/ws_ftp\\.ini$|/winscp\\.ini$|/sitemanager\\.xml$|/filezilla\\.xml$|/deployment-config\\.json$|/secring\\.gpg$"),
	Rule($name="shell-history", $severity="medium", $part="anywhere", $how="regex",
	    $value="/\\.[a-z0-9_]*_history$|/\\.histfile$"),
	# Source control and deployment
	Rule($name="git-directory", $severity="high", $part="anywhere", $how="regex",
	    $value="/\\.git(/|$)"),
	Rule($name="vcs-directory", $severity="high", $part="anywhere", $how="regex",
	    $value="/\\.svn/|/\\.hg/|/\\.bzr/"),
	Rule($name="env-file", $severity="high", $part="anywhere", $how="regex",
	    $value="/\\.env([._~-][^/]*|[0-9]+)?$"),
	Rule($name="ci-config", $severity="low", $part="site-file", $how="regex",
	    $value="/\\.gitlab-ci\\.yml$|/\\.circleci/config\\.yml$",
	    $unless="/(blob|raw|tree|blame)/"),
	Rule($name="ds-store", $severity="low", $part="anywhere", $how="suffix",
	    $value="/.ds_store"),
	Rule($name="ci-config", $severity="low", $part="site-path", $how="regex", $value="/\\.travis\\.yml$|/\\.drone\\.yml$|/\\.github/workflows/|/jenkinsfile$|/azure-pipelines\\.yml$|/bitbucket-pipelines\\.yml$|/buildspec\\.yml$|/dockerfile$|/docker-compose[^/]*\\.ya?ml$|/serverless\\.yml$|/vagrantfile$",
	    $status=refused),
	Rule($name="project-file", $severity="low", $part="site-path", $how="regex", $value="/composer\\.(json|lock)$|/package(-lock)?\\.json$|/yarn\\.lock$|/gemfile(\\.lock)?$|/pipfile(\\.lock)?$|/pyproject\\.toml$|/go\\.mod$|/go\\.sum$|/tsconfig\\.json$|/webpack\\.config\\.js$|/phpunit\\.xml|/__pycache__/|/vendor/composer/|/thumbs\\.db$",
	    $status=refused),
	Rule($name="env-file", $severity="high", $part="anywhere", $how="regex", $value="/(app|api|aws|config|dev|docker|local|prod|production|secrets?|sendgrid|staging|twilio)\\.env$"),
	Rule($name="hidden-file", $severity="low", $part="site-path", $how="regex",
	    $value=hidden_file, $status=refused_or_redirected,
	    $unless=other_rules_or_content),
	Rule($name="hidden-file", $severity="low", $part="value", $how="regex",
	    $value=hidden_file, $unless=other_rules_or_content),
	# Applications' configuration, logs and backups
	Rule($name="wordpress-config", $severity="high", $part="anywhere",
	    $how="regex", $value="[/.]wp-config([._-][^/]*)?$", $unless="/wp-config[^/]*\\.(html?|css|js|png|jpe?g|gif)$|/wp-config(-php)?(-[a-z0-9]+){2,}$"),
	Rule($name="server-config", $severity="medium", $part="anywhere", $how="regex", $value="/\\.htaccess([._~-][^/]*)?$|/web\\.config([._~][^/]*)?$|/web-inf/(web\\.xml$|classes/)|/connectionstrings\\.config$"),
	Rule($name="app-config", $severity="high", $part="anywhere", $how="regex", $value="/config/(database|secrets|parameters)\\.ya?ml$|/config/master\\.key$|/app/etc/(local\\.xml|env\\.php)$|/sites/default/settings\\.php|/appsettings\\.(production|development)\\.json$"),
	Rule($name="app-internals", $severity="medium", $part="anywhere", $how="regex", $value="/actuator/(env|heapdump)$|/_profiler/(open|phpinfo)$|/laravel\\.log$|/wp-content/debug\\.log$"),
	Rule($name="source-backup", $severity="medium", $part="anywhere", $how="regex", $value="\\.php(~|[._](bak|old|orig|save|swp|swo))$|/config\\.(bak|old|swp)$"),
	Rule($name="site-backup", $severity="medium", $part="site-file", $how="regex", $value="^/(backups?/)?(backup|dump|db|database|mysql|site|www)\\.sql(\\.(gz|bz2|zip))?$|^/backup\\.(zip|tar|tar\\.gz|tgz|rar|7z)$"),
	Rule($name="app-config", $severity="high", $part="anywhere", $how="regex", $value="/localsettings\\.php$|/local_settings\\.py$|/config/credentials\\.yml|/config/settings\\.inc\\.php$|/typo3conf/localconf|/web-inf/[^/]*(context\\.xml|\\.properties)$|/meta-inf/context\\.xml$|/tomcat-users\\.xml$"),
	Rule($name="config-file", $severity="low", $part="site-path", $how="regex", $value=config_file + "|/settings\\.(ya?ml|ini|py)$|/kubeconfig$|/credentials\\.(json|ya?ml|xml)$|/secrets\\.(json|ya?ml)$|/application(-[a-z]+)?\\.properties$|/database\\.(ya?ml|php|ini)$|/appsettings\\.json$|/php\\.ini$|/my\\.cnf$|/nginx\\.conf$|/httpd\\.conf$|/error_log$|/error\\.log$|/debug\\.log$|/access_log$|/access\\.log$",
	    $status=refused, $unless=other_rules),
	Rule($name="config-file", $severity="low", $part="value", $how="regex", $value=config_file + "|/php\\.ini$|/my\\.(cnf|ini)$|/nginx\\.conf$|/httpd\\.conf$|access_log$|access\\.log$|error_log$|error\\.log$",
	    $unless=other_rules),
	Rule($name="backup-file", $severity="low", $part="site-path", $how="regex", $value="\\.bak$|\\.backup$|\\.old$|\\.orig$|\\.swp$|\\.sql(\\.(gz|bz2|xz|zip))?$|\\.sqlite3?$|^/(www|wwwroot|web|site|html|public_html|htdocs|db|database|dump|src|source|old)\\.zip$|^/(www|wwwroot|web|site|html|public_html|htdocs|db|database|dump|src|source|old)\\.rar$|^/(www|wwwroot|web|site|html|public_html|htdocs|db|database|dump|src|source|old)\\.7z$|^/(www|wwwroot|web|site|html|public_html|htdocs|db|database|dump|src|source|old)\\.tgz$|^/(www|wwwroot|web|site|html|public_html|htdocs|db|database|dump|src|source|old)\\.tar(\\.gz)?$",
	    $status=refused, $unless=other_rules),
	# Debug pages and web shells
	Rule($name="debug-page", $severity="medium", $part="site-path", $how="regex", $value="/phpinfo(\\.php)?$|/php[_-]info\\.php$|/debug/pprof|/debug/default/view|/_debugbar/|/telescope/requests$|/elmah\\.axd$|/trace\\.axd$|/app_dev\\.php|/frontend_dev\\.php|/actuator/(configprops|beans|mappings|threaddump|httptrace|logfile|gateway/routes|jolokia)",
	    $is_page=T),
	Rule($name="web-shell", $severity="high", $part="site-path", $how="regex", $value="/c99\\.php|/r57\\.php|/b374k|/wso[0-9.]*\\.php|/indoxploit|/alfa(new|-rex)?\\.php|/alfa_data/|/alfacgiapi/|/priv8\\.php|/webshell\\.(php|aspx?|jsp)|/backdoor\\.(php|aspx?|jsp)|/shell\\.(php|aspx?|jsp)$|/cmd\\.(aspx?|jsp)$",
	    $is_page=T),
	Rule($name="script-in-uploads", $severity="medium", $part="site-path",
	    $how="regex",
	    $value="/wp-content/uploads/.*\\.php$|/\\.well-known/.*\\.php$",
	    $status=refused_or_redirected),
	# WordPress never sends a browser to these, and intruders leave their shells there.
	Rule($name="hidden-script", $severity="low", $part="site-path", $how="regex", $value="/wp-includes/(.*/)?index\\.php$|/wp-content/(.*/)?(index|functions)\\.php$|/wp-content/(plugins/|themes/)?[^/]*\\.php$|^/([0-9]|wp|x+|up|upl)\\.php$",
	    $status=refused_or_redirected),
	# Exploits
	Rule($name="known-exploit", $severity="high", $part="site-path", $how="regex", $value="/eval-stdin\\.php$|/_ignition/execute-solution|/boaform/admin/|/gponform/diag_form|/sdk/weblanguage$|/mgmt/tm/util/bash|/tmui/locallb/workspace/|/vpns/cfg/smb\\.conf|/remote/fgt_lang|/wls-wsat/|/_async/asyncresponseservice|/goform/(set_limitclient_cfg|webscan|downloadsyslog)|/ctrlt/deviceupgrade_1$|/picsdesc\\.xml$|/\\+cscot\\+/translation-table"),
	Rule($name="known-exploit", $severity="high", $part="query", $how="regex", $value="\\$\\{jndi:|auto_prepend_file=|allow_url_include=|/invokefunction&|class\\.module\\.classloader|=php://input|=expect://|=data://text/plain|config-create /|169\\.254\\.169\\.254/(latest|metadata|computemetadata)|#post_render|#pre_render|#lazy_builder|#access_callback|todo=syscmd|[;|`(] ?wget (-[a-z]+ )*(http|[0-9]+\\.)|cd /tmp ?[;|&]",
	    $unless=search_parameter),
	# Products, which count only where the server does not have them. Below the top
	# directory their paths may be old links to a blog that has gone.
	Rule($name="absent-product", $severity="low", $part="site-path", $how="regex", $value="^/wp-login\\.php$|^/wp-admin(/|$)|^/xmlrpc\\.php$|^/wp-includes/.*(\\.php|/|wlwmanifest\\.xml)$|^/wp-content/(plugins|themes)/.*(\\.php|readme\\.txt)$|/administrator/(index\\.php|manifests/|$)|/phpmyadmin|^/pma/|/adminer[^/]*\\.php$|^/(info|i|test|pi)\\.php$",
	    $status=missing),
	Rule($name="absent-product", $severity="low", $part="site-path", $how="regex", $value="^/manager/(html|text)|/jmx-console|/web-console/|^/solr/admin|^/geoserver/web|^/actuator(/|$)|^/server-status$|^/server-info$|^/v2/_catalog$|^/_all_dbs$|^/_cat/indices|^/containers/json$|^/druid/index\\.html$|^/hudson$|^/nacos/|^/webui/?$|^/login\\.action$",
	    $status=missing),
	Rule($name="absent-product", $severity="low", $part="site-path", $how="regex", $value="^/owa/auth/|^/ecp/|^/remote/login$|^/dana-na/|^/global-protect/|^/ssl-vpn/|^/vpn/index\\.html$|^/\\+cscoe\\+/|^/sslvpn|^/rdweb/|^/cgi-bin/luci|^/hnap1|^/goform/|^/cgi-bin/[^/]*\\.cgi$",
	    $status=missing),
	# No list keeps up with new tools, so these count when a source that is guessing gets them.
	Rule($name="found-secret", $severity="high", $part="site-path", $how="regex", $value=hidden_file + "|credential|secret|passw|token|\\.key$|\\.pem$|\\.sql|\\.bak$|backup|\\.conf$|\\.ini$|\\.ya?ml$",
	    $status="2xx", $unless=other_rules_or_content, $needs_guessing=T),
	# Targets built to defeat inspection
	Rule($name="disguised-traversal", $severity="medium", $part="anomaly",
	    $how="equals", $value="disguised-traversal"),
	Rule($name="over-encoded", $severity="low", $part="anomaly", $how="equals",
	    $value="over-encoded"),
	Rule($name="over-complex", $severity="low", $part="anomaly", $how="equals",
	    $value="over-complex"),
	Rule($name="oversized-target", $severity="low", $part="anomaly", $how="equals",
	    $value="oversized-target"));
