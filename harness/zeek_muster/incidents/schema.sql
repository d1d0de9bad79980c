-- The columns that are read from each log. A column that a file lacks is null.

create table muster_alarm (
    file integer, ts timestamp, id varchar, note varchar, src varchar, dst varchar, p integer,
    uid varchar, node varchar, rule varchar, host varchar, uri varchar, status bigint,
    severity varchar, msg varchar, sub varchar, proxy varchar, community_id varchar,
    technique varchar, incident varchar, evidence varchar, claimed varchar);

create table muster_incident (
    file integer, ts timestamp, id varchar, note varchar, src varchar, state varchar,
    first timestamp, last timestamp, alarms bigint, probes bigint, hosts bigint, ports bigint,
    local_hosts bigint, side varchar, reason varchar, answered varchar[], severity varchar,
    campaign varchar, rules varchar[], served bigint, found varchar[], priority varchar,
    why varchar, summary varchar, port_list varchar[]);

create table muster_exemption (file integer, ts timestamp, line varchar);

create table muster_ledger (
    file integer, ts timestamp, run varchar, raised bigint, delivered bigint, pending bigint,
    folded bigint, shed bigint);

create table muster_block (
    file integer, ts timestamp, incident varchar, src varchar, prefix varchar, action varchar,
    reason varchar, until timestamp, who varchar, why varchar);

create table notice (
    file integer, ts timestamp, note varchar, msg varchar, src varchar, dst varchar,
    incident varchar);

create table muster_operator (
    file integer, ts timestamp, who varchar, action varchar, target varchar, until timestamp,
    why varchar);

create table conn (
    file integer, ts timestamp, uid varchar, "id.orig_h" varchar, "id.resp_h" varchar,
    "id.resp_p" integer, proto varchar, service varchar, orig_bytes bigint, resp_bytes bigint,
    conn_state varchar);

-- A list needs little of each alarm, so like alarms share a row and take 18 bytes each.
-- The hash of an alarm's id, together with its time, tells it from all others.
create table alarm_groups (
    file integer, incident varchar, note varchar, src varchar, first timestamp, last timestamp,
    alarms struct(key ubigint, ts timestamp, rank utinyint, is_served boolean)[]);

-- JSON logs may have seconds, milliseconds or ISO 8601.
create macro from_number(n) as
    case when n between 0 and 1e11 then make_timestamp((n * 1e6)::bigint)
         when n between 0 and 1e14 then make_timestamp((n * 1e3)::bigint) end;
create macro from_text(t) as coalesce(from_number(try_cast(t as double)), try_cast(t as timestamp));
create macro utc_now() as make_timestamp(epoch_us(now()));
create macro iso(t) as strftime(t, '%Y-%m-%dT%H:%M:%S.%fZ');

create macro is_success(status) as coalesce(status between 200 and 299, false);
create macro severity_rank(name) as
    case name when 'high' then 3 when 'medium' then 2 when 'low' then 1 else 0 end;

create macro priority_rank(name) as case name when 'urgent' then 2 when 'review' then 1 else 0 end;

-- The server that the sentence of a success names.
create macro server_in(text) as coalesce(
    nullif(regexp_extract(text, '^([0-9a-f.:]+) answered', 1), ''),
    nullif(regexp_extract(text, '^\S+ logged in to (\S+) over', 1), ''), '(access log)');

-- 32 hexadecimal digits, which sort as the addresses do. IPv4 is mapped to IPv6.
create macro padded(part) as
    array_to_string([lpad(word, 4, '0') for word in string_split(part, ':') if word != ''], '');
create macro address_digits(a) as
    case when ':' in a
        then rpad(coalesce(padded(split_part(a, '::', 1)), ''),
                  (32 - length(coalesce(padded(split_part(a, '::', 2)), '')))::integer, '0')
             || coalesce(padded(split_part(a, '::', 2)), '')
        else '00000000000000000000ffff' || array_to_string(
             [printf('%02x', try_cast(byte as utinyint)) for byte in string_split(a, '.')], '') end;

-- An incident is one source and one kind.
create macro source_of(a) as case when ':' in a then address_digits(a)[:16] else a end;
create macro kind_of(note) as
    case when note in ('Muster::Address_Scan', 'Muster::Port_Scan', 'Muster::Mixed_Scan')
            then 'scans'
         when note in ('Muster::Sensitive_URL', 'Muster::Sensitive_URL_Served') then 'urls'
         when note = 'Muster::Web_Probing' then 'probing'
         when note in ('Muster::Password_Guessing', 'Muster::Login_After_Guessing') then 'logins'
         else note end;

-- An IPv6 address that does not have a /64 to itself; see scripts/runtime/sources.zeek.
create macro shares_its_64(a, side) as side = 'local' or regexp_matches(address_digits(a),
    '^(0064ff9b|20010000|fe80|0{16})|^.{16}(00000000([^0].|.[^0])|0[02]005efe)');
