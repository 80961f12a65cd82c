SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.redrive_audit_events (
    number bigint NOT NULL,
    occurred_at bigint NOT NULL,
    action text NOT NULL COLLATE pg_catalog."C",
    identity bytea NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    queue text COLLATE pg_catalog."C",
    kind smallint,
    source text COLLATE pg_catalog."C",
    filter text NOT NULL,
    detail text NOT NULL,
    reason bytea NOT NULL
);
CREATE SEQUENCE public.redrive_audit_events_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.redrive_audit_events_number_seq OWNED BY public.redrive_audit_events.number;
CREATE TABLE public.redrive_contents (
    item bigint NOT NULL,
    name bytea NOT NULL,
    idempotency_key bytea NOT NULL,
    stream text COLLATE pg_catalog."C",
    "position" bigint,
    headers text,
    envelope bytea NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.redrive_events (
    source text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    appended_at bigint NOT NULL,
    size integer NOT NULL,
    name bytea NOT NULL,
    idempotency_key bytea,
    headers text,
    payload bytea NOT NULL
);
CREATE TABLE public.redrive_failures (
    number bigint NOT NULL,
    item bigint NOT NULL,
    failed_at bigint NOT NULL,
    attempt integer NOT NULL,
    size integer NOT NULL,
    error_type bytea NOT NULL,
    error_message bytea NOT NULL,
    error_trace bytea NOT NULL,
    replaced_payload bytea
);
CREATE TABLE public.redrive_installation (
    secret text NOT NULL COLLATE pg_catalog."C",
    last_number bigint NOT NULL
);
CREATE TABLE public.redrive_item_keys (
    key bytea NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    reported boolean NOT NULL,
    item bigint NOT NULL,
    item_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.redrive_items (
    number bigint NOT NULL,
    due_at bigint NOT NULL,
    size integer NOT NULL,
    attempts integer NOT NULL,
    kind smallint NOT NULL,
    state smallint NOT NULL,
    parked boolean NOT NULL,
    redriven boolean NOT NULL,
    isolated boolean NOT NULL,
    shared boolean NOT NULL,
    lease bigint,
    redrive bigint,
    round integer,
    death bigint,
    failure bigint,
    failed_at bigint,
    fingerprint text COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE SEQUENCE public.redrive_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.redrive_outcomes (
    redrive bigint NOT NULL,
    item bigint NOT NULL,
    decided_at bigint NOT NULL,
    result smallint NOT NULL,
    item_id text NOT NULL COLLATE pg_catalog."C",
    fingerprint text COLLATE pg_catalog."C",
    error_type bytea,
    error_message bytea
);
CREATE TABLE public.redrive_queues (
    name text NOT NULL COLLATE pg_catalog."C",
    max_attempts integer NOT NULL,
    backoff_initial bigint NOT NULL,
    backoff_max bigint NOT NULL,
    paused boolean NOT NULL,
    stream_failure smallint NOT NULL,
    last_claim_at bigint,
    last_live_claim_at bigint
);
CREATE TABLE public.redrive_schema_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.redrive_sources (
    name text NOT NULL COLLATE pg_catalog."C",
    head bigint NOT NULL,
    trimmed_through bigint NOT NULL
);
CREATE TABLE public.redrive_streams (
    number bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    priority integer NOT NULL,
    epoch bigint NOT NULL,
    watermark bigint NOT NULL,
    head bigint NOT NULL,
    state smallint NOT NULL,
    due_at bigint NOT NULL,
    attempt bigint NOT NULL,
    lease bigint,
    leased_through bigint NOT NULL,
    shared boolean NOT NULL,
    isolated_through bigint NOT NULL,
    error_type bytea,
    error_message bytea,
    error_trace bytea
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE public.redrive_tallies (
    number bigint NOT NULL,
    redrive bigint NOT NULL,
    recovered integer NOT NULL,
    forwarded integer NOT NULL,
    failed_again integer NOT NULL,
    round integer,
    passed integer NOT NULL,
    failed integer NOT NULL,
    heard_at bigint NOT NULL,
    errors json NOT NULL
);
CREATE SEQUENCE public.redrive_tallies_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.redrive_tallies_number_seq OWNED BY public.redrive_tallies.number;
CREATE TABLE public.redrive_task_requests (
    request_id bytea NOT NULL,
    redrive bigint NOT NULL
);
CREATE TABLE public.redrive_tasks (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    active_scope text COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    state smallint NOT NULL,
    selection json NOT NULL,
    previewed boolean NOT NULL,
    unguarded boolean NOT NULL,
    pace json NOT NULL,
    parked_left_out bigint NOT NULL,
    started_by bytea NOT NULL,
    reason bytea NOT NULL,
    started_at bigint NOT NULL,
    finished_at bigint,
    pause_cause smallint,
    pause_detail bytea NOT NULL,
    cursor bigint NOT NULL,
    next_batch_at bigint NOT NULL,
    moved bigint NOT NULL,
    recovered bigint NOT NULL,
    forwarded bigint NOT NULL,
    failed_again bigint NOT NULL,
    queues json NOT NULL,
    guard json NOT NULL,
    speed json NOT NULL
);
CREATE TABLE public.redrive_tokens (
    digest text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C",
    queues json NOT NULL,
    sources json NOT NULL,
    kinds json NOT NULL,
    by_certificate boolean NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint
);
ALTER TABLE ONLY public.redrive_audit_events ALTER COLUMN number SET DEFAULT nextval('public.redrive_audit_events_number_seq'::regclass);
ALTER TABLE ONLY public.redrive_tallies ALTER COLUMN number SET DEFAULT nextval('public.redrive_tallies_number_seq'::regclass);
INSERT INTO public.redrive_audit_events VALUES (1, 1577836800000000, 'token.create', '\x73757065727669736f72', 'admin', NULL, NULL, NULL, '', '{"role": "admin", "queues": [], "sources": [], "kinds": [], "by_certificate": false}', '\x');
INSERT INTO public.redrive_audit_events VALUES (2, 1577836800000000, 'token.create', '\x74657374', 'scoped', NULL, NULL, NULL, '', '{"role": "operator", "queues": ["let*"], "sources": ["orders"], "kinds": ["effect"], "by_certificate": false}', '\x');
INSERT INTO public.redrive_audit_events VALUES (3, 1577836800000000, 'token.create', '\x74657374', 'revoked', NULL, NULL, NULL, '', '{"role": "admin", "queues": [], "sources": [], "kinds": [], "by_certificate": false}', '\x');
INSERT INTO public.redrive_audit_events VALUES (4, 1577836800000000, 'token.create', '\x74657374', 'expiring', NULL, NULL, NULL, '', '{"role": "viewer", "queues": [], "sources": [], "kinds": [], "by_certificate": false}', '\x');
INSERT INTO public.redrive_audit_events VALUES (5, 1577836800000000, 'token.revoke', '\x74657374', 'revoked', NULL, NULL, NULL, '', '', '\x');
INSERT INTO public.redrive_audit_events VALUES (6, 1577836800000000, 'dead_letter.retry', '\x61646d696e', '3-fb91e418ddf2', 'letters', 1, NULL, '', '{"retried": true, "payload_replaced": true}', '\x61207479706f');
INSERT INTO public.redrive_audit_events VALUES (7, 1577836800000000, 'dead_letter.discard', '\x61646d696e', '', 'letters', 1, NULL, '', '{"count": 2, "ids": ["4-56f144f6c22d", "5-3ff2d94d938d"]}', '\x6e6f74206e6565646564');
INSERT INTO public.redrive_audit_events VALUES (8, 1577836800000000, 'dead_letter.restore', '\x61646d696e', '5-3ff2d94d938d', 'letters', 1, NULL, '', '{"count": 1, "ids": ["5-3ff2d94d938d"]}', '\x');
INSERT INTO public.redrive_audit_events VALUES (9, 1577836800000000, 'queue.update', '\x61646d696e', 'held', 'held', NULL, NULL, '', '{"max_attempts": 3, "paused": true}', '\x');
INSERT INTO public.redrive_audit_events VALUES (10, 1577836800000000, 'queue.update', '\x61646d696e', 'parking', 'parking', NULL, NULL, '', '{"stream_failure": "park"}', '\x');
INSERT INTO public.redrive_audit_events VALUES (11, 1577836800000000, 'source.trim', '\x61646d696e', 'orders', NULL, 1, 'orders', '', '{"count": 1, "trimmed_through": 1}', '\x');
INSERT INTO public.redrive_audit_events VALUES (12, 1577836800000000, 'redrive.start', '\x61646d696e', '1b-eb69c16c48e6', 'completed', NULL, NULL, '{"queue": "completed"}', '{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1000, "batch_pause": "0s"}}', '\x6d656e646564');
INSERT INTO public.redrive_audit_events VALUES (13, 1577836800000000, 'redrive.finish', '\x73757065727669736f72', '1b-eb69c16c48e6', 'completed', NULL, NULL, '{"queue": "completed"}', '{"moved": 2}', '\x');
INSERT INTO public.redrive_audit_events VALUES (14, 1577836800000000, 'redrive.start', '\x61646d696e', '21-fa48c6fecd73', 'cancelled', NULL, NULL, '{"queue": "cancelled"}', '{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1, "batch_pause": "3600s"}}', '\x6d656e646564');
INSERT INTO public.redrive_audit_events VALUES (15, 1577836800000000, 'redrive.cancel', '\x61646d696e', '21-fa48c6fecd73', 'cancelled', NULL, NULL, '{"queue": "cancelled"}', '{"moved": 1}', '\x7468652077726f6e67207175657565');
INSERT INTO public.redrive_audit_events VALUES (16, 1577836800000000, 'redrive.start', '\x61646d696e', '26-eb3e55a10a1a', 'paused', NULL, NULL, '{"queue": "paused"}', '{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1, "batch_pause": "3600s", "max_rate": 5.0}}', '\x6d656e646564');
INSERT INTO public.redrive_audit_events VALUES (17, 1577836800000000, 'redrive.pause', '\x61646d696e', '26-eb3e55a10a1a', 'paused', NULL, NULL, '{"queue": "paused"}', '{"moved": 1, "cause": "operator", "detail": "Paused by admin."}', '\x756e74696c206d6f726e696e67');
INSERT INTO public.redrive_audit_events VALUES (18, 1577836800000000, 'redrive.start', '\x61646d696e', '41-638a063a1d8e', 'failing', NULL, NULL, '{"queue": "failing"}', '{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 11, "batch_pause": "3600s"}}', '\x6d656e646564');
INSERT INTO public.redrive_audit_events VALUES (19, 1577836800000000, 'redrive.pause', '\x73757065727669736f72', '41-638a063a1d8e', 'failing', NULL, NULL, '{"queue": "failing"}', '{"moved": 11, "cause": "failing", "detail": "11 of the last 11 first attempts failed, most often with: Boom: it broke"}', '\x');
INSERT INTO public.redrive_audit_events VALUES (20, 1577836800000000, 'queue.update', '\x61646d696e', 'guarded', 'guarded', NULL, NULL, '', '{"backoff_initial": "300s", "backoff_max": "300s"}', '\x');
INSERT INTO public.redrive_audit_events VALUES (21, 1577836800000000, 'redrive.start', '\x61646d696e', '5d-ff270ddb661b', 'guarded', NULL, NULL, '{"queue": "guarded"}', '{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 6, "batch_pause": "3600s"}}', '\x6d656e646564');
INSERT INTO public.redrive_audit_events VALUES (22, 1577836800000000, 'queue.update', '\x61646d696e', 'unguarded', 'unguarded', NULL, NULL, '', '{"backoff_initial": "300s", "backoff_max": "300s"}', '\x');
INSERT INTO public.redrive_audit_events VALUES (23, 1577836800000000, 'redrive.start', '\x61646d696e', '6e-85c8c497eb5c', 'unguarded', NULL, NULL, '{"queue": "unguarded"}', '{"moved": 0, "limit": null, "unguarded": true, "pace": {"batch_size": 6, "batch_pause": "3600s"}}', '\x6d656e646564');
INSERT INTO public.redrive_contents VALUES (1, '\x636861726765', '\x6b', NULL, NULL, '{
"tenant":"\u00e9''\""}', '\x00fe', '\x00ff');
INSERT INTO public.redrive_contents VALUES (4, '\x', '\x', NULL, NULL, NULL, '\x', '\x6f726967696e616c');
INSERT INTO public.redrive_contents VALUES (5, '\x', '\x', NULL, NULL, NULL, '\x', '\x6f726967696e616c');
INSERT INTO public.redrive_contents VALUES (3, '\x', '\x', NULL, NULL, NULL, '\x', '\x656469746564');
INSERT INTO public.redrive_contents VALUES (11, '\x', '\x6b', NULL, NULL, NULL, '\x', '\x30');
INSERT INTO public.redrive_contents VALUES (12, '\x', '\x', NULL, NULL, NULL, '\x', '\x30');
INSERT INTO public.redrive_contents VALUES (13, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (14, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (17, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (21, '\x506c61636564', '\x6b32', 'parking', 2, '{
"n":"1"}', '\x', '\x32');
INSERT INTO public.redrive_contents VALUES (23, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (24, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (29, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (30, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (34, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (35, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (39, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (40, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (41, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (42, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (43, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (44, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (45, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (46, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (47, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (48, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (49, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (50, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (51, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (77, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (78, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (79, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (80, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (81, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (82, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (83, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (84, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (94, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (95, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (96, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (97, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (98, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (99, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (100, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_contents VALUES (101, '\x', '\x', NULL, NULL, NULL, '\x', '\x78');
INSERT INTO public.redrive_events VALUES ('orders', 2, 1577836800000000, 21, '\x506c61636564', '\x6b32', '{
"n":"1"}', '\x32');
INSERT INTO public.redrive_events VALUES ('orders', 3, 1577836800000000, 21, '\x506c61636564', '\x6b33', '{
"n":"1"}', '\x33');
INSERT INTO public.redrive_events VALUES ('orders', 4, 1577836800000000, 21, '\x506c61636564', '\x6b34', '{
"n":"1"}', '\x34');
INSERT INTO public.redrive_failures VALUES (2, 1, 1577836800000000, 0, 42, '\x54696d656f7574', '\x6e6f20616e7377657220002066726f6d20636166c3a9', '\x6c696e6520310a6c696e652032', NULL);
INSERT INTO public.redrive_failures VALUES (7, 4, 1577836800000000, 3, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (8, 5, 1577836800000000, 3, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (6, 3, 1577836800000000, 3, 20, '\x426f6f6d', '\x69742062726f6b65', '\x', '\x6f726967696e616c');
INSERT INTO public.redrive_failures VALUES (9, 3, 1577836800000000, 1, 15, '\x426f6f6d', '\x7374696c6c2077726f6e67', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (15, 13, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (16, 14, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (18, 17, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (22, 21, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (25, 23, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (26, 24, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (28, 24, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (31, 29, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (32, 30, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (36, 34, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (37, 35, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (52, 39, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (53, 40, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (54, 41, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (55, 42, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (56, 43, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (57, 44, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (58, 45, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (59, 46, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (60, 47, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (61, 48, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (62, 49, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (63, 50, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (64, 51, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (66, 39, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (67, 40, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (68, 41, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (69, 42, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (70, 43, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (71, 44, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (72, 45, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (73, 46, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (74, 47, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (75, 48, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (76, 49, 1577836800000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (85, 77, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (86, 78, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (87, 79, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (88, 80, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (89, 81, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (90, 82, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (91, 83, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (92, 84, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (102, 94, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (103, 95, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (104, 96, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (105, 97, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (106, 98, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (107, 99, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (108, 100, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (109, 101, 1577836800000000, 0, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (111, 78, 1577836860000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (112, 79, 1577836860000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (113, 95, 1577836860000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_failures VALUES (114, 96, 1577836860000000, 1, 12, '\x426f6f6d', '\x69742062726f6b65', '\x', NULL);
INSERT INTO public.redrive_installation VALUES ('40aaae1e7e22f95812715f5739a7c5a146e447ad0ceda111191dbefe483fd4c6', 0);
INSERT INTO public.redrive_item_keys VALUES ('\x6b', 'letters', true, 1, '1-a078eb35d5c2');
INSERT INTO public.redrive_item_keys VALUES ('\x6b', 'live', false, 11, 'b-8758a3ab0a9e');
INSERT INTO public.redrive_items VALUES (1, 1577836800000000, 32, 0, 2, 3, false, false, false, false, NULL, NULL, NULL, 2, 2, 1577836800000000, 'ff87b59fb7de', '1-a078eb35d5c2', 'letters');
INSERT INTO public.redrive_items VALUES (39, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 66, 66, 1577836800000000, 'c0d3963856e3', '27-5ffb7f0444f4', 'failing');
INSERT INTO public.redrive_items VALUES (3, 1577836800000000, 6, 1, 1, 3, false, false, false, false, NULL, NULL, NULL, 9, 9, 1577836800000000, '79de8241d559', '3-fb91e418ddf2', 'letters');
INSERT INTO public.redrive_items VALUES (4, 1577836800000000, 8, 3, 1, 6, false, false, false, false, NULL, NULL, NULL, 7, 7, 1577836800000000, 'c0d3963856e3', '4-56f144f6c22d', 'letters');
INSERT INTO public.redrive_items VALUES (5, 1577836800000000, 8, 3, 1, 3, false, false, false, false, NULL, NULL, NULL, 10, 8, 1577836800000000, 'c0d3963856e3', '5-3ff2d94d938d', 'letters');
INSERT INTO public.redrive_items VALUES (11, 1577837100000000, 1, 0, 1, 1, false, false, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'b-8758a3ab0a9e', 'live');
INSERT INTO public.redrive_items VALUES (12, 1577836800000000, 1, 0, 1, 1, false, false, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'c-a4521343f5d2', 'held');
INSERT INTO public.redrive_items VALUES (13, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 15, 15, 1577836800000000, 'c0d3963856e3', 'd-c2270649be34', 'previewed');
INSERT INTO public.redrive_items VALUES (14, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 16, 16, 1577836800000000, 'c0d3963856e3', 'e-d68fbf5592ba', 'previewed');
INSERT INTO public.redrive_items VALUES (17, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 18, 18, 1577836800000000, 'c0d3963856e3', '11-109ca20a6ae6', 'previewed');
INSERT INTO public.redrive_items VALUES (21, 1577836800000000, 21, 1, 1, 3, true, false, false, false, NULL, NULL, NULL, 22, 22, 1577836800000000, 'c0d3963856e3', 's3fe4138664f40d4-2', 'parking');
INSERT INTO public.redrive_items VALUES (23, 1577836800000000, 1, 1, 1, 4, false, true, false, true, NULL, NULL, NULL, NULL, 25, 1577836800000000, 'c0d3963856e3', '17-996efd644acc', 'completed');
INSERT INTO public.redrive_items VALUES (24, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 28, 28, 1577836800000000, 'c0d3963856e3', '18-36f3cbbe0a82', 'completed');
INSERT INTO public.redrive_items VALUES (30, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 32, 32, 1577836800000000, 'c0d3963856e3', '1e-627f023d1448', 'cancelled');
INSERT INTO public.redrive_items VALUES (29, 1577836800000000, 1, 0, 1, 1, false, true, false, false, NULL, 33, 1, NULL, 31, 1577836800000000, 'c0d3963856e3', '1d-ce234ac7752d', 'cancelled');
INSERT INTO public.redrive_items VALUES (35, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 37, 37, 1577836800000000, 'c0d3963856e3', '23-10b0f6e9a522', 'paused');
INSERT INTO public.redrive_items VALUES (34, 1577836800000000, 1, 0, 1, 1, false, true, false, false, NULL, 38, 1, NULL, 36, 1577836800000000, 'c0d3963856e3', '22-e9ad82f92e01', 'paused');
INSERT INTO public.redrive_items VALUES (50, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 63, 63, 1577836800000000, 'c0d3963856e3', '32-ff07560ce73b', 'failing');
INSERT INTO public.redrive_items VALUES (51, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 64, 64, 1577836800000000, 'c0d3963856e3', '33-1fdc298529cf', 'failing');
INSERT INTO public.redrive_items VALUES (40, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 67, 67, 1577836800000000, 'c0d3963856e3', '28-940fc4f9c639', 'failing');
INSERT INTO public.redrive_items VALUES (41, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 68, 68, 1577836800000000, 'c0d3963856e3', '29-86203116a666', 'failing');
INSERT INTO public.redrive_items VALUES (42, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 69, 69, 1577836800000000, 'c0d3963856e3', '2a-ecb491551a50', 'failing');
INSERT INTO public.redrive_items VALUES (43, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 70, 70, 1577836800000000, 'c0d3963856e3', '2b-585e891cdddc', 'failing');
INSERT INTO public.redrive_items VALUES (83, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 91, 91, 1577836800000000, 'c0d3963856e3', '53-c8d83a518e88', 'guarded');
INSERT INTO public.redrive_items VALUES (84, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 92, 92, 1577836800000000, 'c0d3963856e3', '54-c06ad3ff2efd', 'guarded');
INSERT INTO public.redrive_items VALUES (82, 1577836800000000, 1, 0, 1, 1, false, true, false, false, NULL, 93, 1, NULL, 90, 1577836800000000, 'c0d3963856e3', '52-e479df0fcf2e', 'guarded');
INSERT INTO public.redrive_items VALUES (81, 1577837160000000, 1, 1, 1, 2, false, true, false, true, 642039822349823671, 93, 1, NULL, 89, 1577836800000000, 'c0d3963856e3', '51-10476e33d4da', 'guarded');
INSERT INTO public.redrive_items VALUES (77, 1577836860000000, 1, 1, 1, 4, false, true, false, true, NULL, NULL, NULL, NULL, 85, 1577836800000000, 'c0d3963856e3', '4d-4422d6777ef1', 'guarded');
INSERT INTO public.redrive_items VALUES (78, 1577836860000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 111, 111, 1577836860000000, 'c0d3963856e3', '4e-4e24e4779443', 'guarded');
INSERT INTO public.redrive_items VALUES (79, 1577837047580668, 1, 1, 1, 1, false, true, false, true, NULL, 93, NULL, NULL, 112, 1577836860000000, 'c0d3963856e3', '4f-826f17c8ce3c', 'guarded');
INSERT INTO public.redrive_items VALUES (80, 1577837160000000, 1, 1, 1, 5, false, true, false, true, NULL, 93, 1, NULL, 88, 1577836800000000, 'c0d3963856e3', '50-e624071e9020', 'guarded');
INSERT INTO public.redrive_items VALUES (44, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 71, 71, 1577836800000000, 'c0d3963856e3', '2c-c1790c1bf79b', 'failing');
INSERT INTO public.redrive_items VALUES (45, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 72, 72, 1577836800000000, 'c0d3963856e3', '2d-b334411a4473', 'failing');
INSERT INTO public.redrive_items VALUES (46, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 73, 73, 1577836800000000, 'c0d3963856e3', '2e-2febdf9e204d', 'failing');
INSERT INTO public.redrive_items VALUES (47, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 74, 74, 1577836800000000, 'c0d3963856e3', '2f-714a802ffd81', 'failing');
INSERT INTO public.redrive_items VALUES (48, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 75, 75, 1577836800000000, 'c0d3963856e3', '30-660440f3edcf', 'failing');
INSERT INTO public.redrive_items VALUES (49, 1577836800000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 76, 76, 1577836800000000, 'c0d3963856e3', '31-0859ec75f0b7', 'failing');
INSERT INTO public.redrive_items VALUES (100, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 108, 108, 1577836800000000, 'c0d3963856e3', '64-083db9528194', 'unguarded');
INSERT INTO public.redrive_items VALUES (101, 1577836800000000, 1, 0, 1, 3, false, false, false, false, NULL, NULL, NULL, 109, 109, 1577836800000000, 'c0d3963856e3', '65-fea29b86607b', 'unguarded');
INSERT INTO public.redrive_items VALUES (99, 1577836800000000, 1, 0, 1, 1, false, true, false, false, NULL, 110, NULL, NULL, 107, 1577836800000000, 'c0d3963856e3', '63-50188c4a4b0e', 'unguarded');
INSERT INTO public.redrive_items VALUES (98, 1577837160000000, 1, 1, 1, 2, false, true, false, true, 1120787037971673115, 110, NULL, NULL, 106, 1577836800000000, 'c0d3963856e3', '62-7d6634850692', 'unguarded');
INSERT INTO public.redrive_items VALUES (94, 1577836860000000, 1, 1, 1, 4, false, true, false, true, NULL, NULL, NULL, NULL, 102, 1577836800000000, 'c0d3963856e3', '5e-ea585efc6338', 'unguarded');
INSERT INTO public.redrive_items VALUES (95, 1577836860000000, 1, 1, 1, 3, false, true, false, true, NULL, NULL, NULL, 113, 113, 1577836860000000, 'c0d3963856e3', '5f-ef4fbdc03c11', 'unguarded');
INSERT INTO public.redrive_items VALUES (96, 1577837083211917, 1, 1, 1, 1, false, true, false, true, NULL, 110, NULL, NULL, 114, 1577836860000000, 'c0d3963856e3', '60-fb0cd57b04c6', 'unguarded');
INSERT INTO public.redrive_items VALUES (97, 1577837160000000, 1, 1, 1, 5, false, true, false, true, NULL, 110, NULL, NULL, 105, 1577836800000000, 'c0d3963856e3', '61-dfdff5d55d13', 'unguarded');
INSERT INTO public.redrive_outcomes VALUES (27, 23, 1577836800000000, 2, '17-996efd644acc', NULL, NULL, NULL);
INSERT INTO public.redrive_outcomes VALUES (27, 24, 1577836800000000, 4, '18-36f3cbbe0a82', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 39, 1577836800000000, 4, '27-5ffb7f0444f4', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 40, 1577836800000000, 4, '28-940fc4f9c639', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 41, 1577836800000000, 4, '29-86203116a666', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 42, 1577836800000000, 4, '2a-ecb491551a50', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 43, 1577836800000000, 4, '2b-585e891cdddc', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 44, 1577836800000000, 4, '2c-c1790c1bf79b', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 45, 1577836800000000, 4, '2d-b334411a4473', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 46, 1577836800000000, 4, '2e-2febdf9e204d', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 47, 1577836800000000, 4, '2f-714a802ffd81', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 48, 1577836800000000, 4, '30-660440f3edcf', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (65, 49, 1577836800000000, 4, '31-0859ec75f0b7', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (93, 77, 1577836860000000, 2, '4d-4422d6777ef1', NULL, NULL, NULL);
INSERT INTO public.redrive_outcomes VALUES (93, 78, 1577836860000000, 4, '4e-4e24e4779443', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_outcomes VALUES (110, 94, 1577836860000000, 2, '5e-ea585efc6338', NULL, NULL, NULL);
INSERT INTO public.redrive_outcomes VALUES (110, 95, 1577836860000000, 4, '5f-ef4fbdc03c11', 'c0d3963856e3', '\x426f6f6d', '\x69742062726f6b65');
INSERT INTO public.redrive_queues VALUES ('letters', 10, 1000000, 60000000, false, 1, 1577836800000000, 1577836800000000);
INSERT INTO public.redrive_queues VALUES ('live', 10, 1000000, 60000000, false, 1, NULL, NULL);
INSERT INTO public.redrive_queues VALUES ('held', 3, 1000000, 60000000, true, 1, NULL, NULL);
INSERT INTO public.redrive_queues VALUES ('previewed', 10, 1000000, 60000000, false, 1, NULL, NULL);
INSERT INTO public.redrive_queues VALUES ('blocking', 10, 1000000, 60000000, false, 1, 1577836800000000, 1577836800000000);
INSERT INTO public.redrive_queues VALUES ('parking', 10, 1000000, 60000000, false, 2, 1577836800000000, 1577836800000000);
INSERT INTO public.redrive_queues VALUES ('completed', 10, 1000000, 60000000, false, 1, 1577836800000000, NULL);
INSERT INTO public.redrive_queues VALUES ('cancelled', 10, 1000000, 60000000, false, 1, NULL, NULL);
INSERT INTO public.redrive_queues VALUES ('paused', 10, 1000000, 60000000, false, 1, NULL, NULL);
INSERT INTO public.redrive_queues VALUES ('failing', 10, 1000000, 60000000, false, 1, 1577836800000000, NULL);
INSERT INTO public.redrive_queues VALUES ('guarded', 10, 300000000, 300000000, false, 1, 1577836860000000, NULL);
INSERT INTO public.redrive_queues VALUES ('unguarded', 10, 300000000, 300000000, false, 1, 1577836860000000, NULL);
INSERT INTO public.redrive_schema_version VALUES ('0001');
INSERT INTO public.redrive_sources VALUES ('orders', 4, 1);
INSERT INTO public.redrive_streams VALUES (19, 'blocking', 'orders', 'blocking', 3, 565140685735044991, 1, 4, 5, 1577836800000000, 1, NULL, 2, false, 0, '\x426f6f6d', '\x69742062726f6b65', '\x');
INSERT INTO public.redrive_streams VALUES (20, 'parking', 'orders', 'parking', 3, 287739136688734420, 2, 4, 2, 1577836800000000, 0, NULL, 2, false, 0, NULL, NULL, NULL);
INSERT INTO public.redrive_tallies VALUES (4, 93, 1, 0, 0, 1, 1, 0, 1577836860000000, '[]');
INSERT INTO public.redrive_tallies VALUES (5, 93, 0, 0, 1, 1, 0, 1, 1577836860000000, '[["c0d3963856e3", "Boom: it broke", 1]]');
INSERT INTO public.redrive_tallies VALUES (6, 93, 0, 0, 0, 1, 0, 1, 1577836860000000, '[["c0d3963856e3", "Boom: it broke", 1]]');
INSERT INTO public.redrive_tallies VALUES (7, 93, 0, 0, 0, 1, 0, 0, 1577837160000000, '[]');
INSERT INTO public.redrive_tallies VALUES (8, 110, 1, 0, 0, NULL, 0, 0, 1577836860000000, '[]');
INSERT INTO public.redrive_tallies VALUES (9, 110, 0, 0, 1, NULL, 0, 0, 1577836860000000, '[]');
INSERT INTO public.redrive_tallies VALUES (10, 110, 0, 0, 0, NULL, 0, 0, 1577837160000000, '[]');
INSERT INTO public.redrive_task_requests VALUES ('\x636f6d706c65746564', 27);
INSERT INTO public.redrive_task_requests VALUES ('\x63616e63656c6c6564', 33);
INSERT INTO public.redrive_task_requests VALUES ('\x706175736564', 38);
INSERT INTO public.redrive_task_requests VALUES ('\x6661696c696e67', 65);
INSERT INTO public.redrive_task_requests VALUES ('\x67756172646564', 93);
INSERT INTO public.redrive_task_requests VALUES ('\x756e67756172646564', 110);
INSERT INTO public.redrive_tasks VALUES (27, '1b-eb69c16c48e6', NULL, '7012397c01b699d534dc347d023f9d97fed116ed4db16194738c549ac772b844', 3, '{"filter": {"queue": "completed"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 26, "most": null}', false, false, '{"batch_size": 1000, "batch_pause": 0, "max_rate": null}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, 1577836800000000, NULL, '\x', 26, 1577836800000000, 2, 1, 0, 1, '["completed"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 2, "passed": 1, "failed": 1, "recent_passed": 1, "recent_failed": 1, "recent_errors": [["c0d3963856e3", "Boom: it broke", 1]]}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tasks VALUES (65, '41-638a063a1d8e', '19953690bc6b8a7aac7b384f628d46cbfe1acebdaf75a0a248c76a0f28e30d4e', '19953690bc6b8a7aac7b384f628d46cbfe1acebdaf75a0a248c76a0f28e30d4e', 2, '{"filter": {"queue": "failing"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 64, "most": null}', false, false, '{"batch_size": 11, "batch_pause": 3600000000, "max_rate": null}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, NULL, 2, '\x3131206f6620746865206c61737420313120666972737420617474656d707473206661696c65642c206d6f7374206f6674656e20776974683a20426f6f6d3a2069742062726f6b65', 62, 1577840400000000, 11, 0, 0, 11, '["failing"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 11, "passed": 0, "failed": 11, "recent_passed": 0, "recent_failed": 11, "recent_errors": [["c0d3963856e3", "Boom: it broke", 11]]}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tasks VALUES (33, '21-fa48c6fecd73', NULL, '2425af8d359a67c9281e90362634e1b383ebcf0b14df965f362247e91d750fdf', 4, '{"filter": {"queue": "cancelled"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 32, "most": null}', false, false, '{"batch_size": 1, "batch_pause": 3600000000, "max_rate": null}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, 1577836800000000, NULL, '\x', 31, 1577840400000000, 1, 0, 0, 0, '["cancelled"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 1, "window": 20, "moved": 1, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tasks VALUES (38, '26-eb3e55a10a1a', 'bb4dc0cd1398535fff469fe288073cd0da391297c5a696e0b1a0e29904f45bec', 'bb4dc0cd1398535fff469fe288073cd0da391297c5a696e0b1a0e29904f45bec', 2, '{"filter": {"queue": "paused"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 37, "most": null}', false, false, '{"batch_size": 1, "batch_pause": 3600000000, "max_rate": 5.0}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, NULL, 1, '\x5061757365642062792061646d696e2e', 36, 1577840400000000, 1, 0, 0, 0, '["paused"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 1, "window": 20, "moved": 1, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tasks VALUES (93, '5d-ff270ddb661b', 'b1c272fd0839135f986fe11bd684324a1c202c89627aa8176a11daf909c9253c', 'b1c272fd0839135f986fe11bd684324a1c202c89627aa8176a11daf909c9253c', 1, '{"filter": {"queue": "guarded"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 92, "most": null}', false, false, '{"batch_size": 6, "batch_pause": 3600000000, "max_rate": null}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, NULL, NULL, '\x', 90, 1577840400000000, 6, 0, 0, 0, '["guarded"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 6, "window": 20, "moved": 6, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tasks VALUES (110, '6e-85c8c497eb5c', '60b95d0e3c6a31bca9658e44a4eda803655e741c662816d84ca8f87a981afe49', '60b95d0e3c6a31bca9658e44a4eda803655e741c662816d84ca8f87a981afe49', 1, '{"filter": {"queue": "unguarded"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 109, "most": null}', false, true, '{"batch_size": 6, "batch_pause": 3600000000, "max_rate": null}', 0, '\x61646d696e', '\x6d656e646564', 1577836800000000, NULL, NULL, '\x', 107, 1577840400000000, 6, 0, 0, 0, '["unguarded"]', '{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 0, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}', '{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO public.redrive_tokens VALUES ('9ddbdd0839fa28f1056e7657779f0ceb7931319e40368bf5b9fb7b73e0a1dc17', 'admin', 'admin', '[]', '[]', '[]', false, 1577836800000000, NULL, NULL);
INSERT INTO public.redrive_tokens VALUES ('4a389502bb01b47789012711ea4a213cba4a1e5970f0c339dd181cc6918e6596', 'scoped', 'operator', '["let*"]', '["orders"]', '["effect"]', false, 1577836800000000, NULL, NULL);
INSERT INTO public.redrive_tokens VALUES ('d3ebc7a3b225a9101e95484a435a5fab66d9871ddfb28384c089a60c2f570128', 'expiring', 'viewer', '[]', '[]', '[]', false, 1577836800000000, 1578009600000000, NULL);
INSERT INTO public.redrive_tokens VALUES ('2c56ea8eebb632a00f29071a94dab0b3a63d3a3cc81c358ac7741cf23cea8ade', 'revoked', 'admin', '[]', '[]', '[]', false, 1577836800000000, NULL, 1577836800000000);
SELECT pg_catalog.setval('public.redrive_audit_events_number_seq', 23, true);
SELECT pg_catalog.setval('public.redrive_numbers', 114, true);
SELECT pg_catalog.setval('public.redrive_tallies_number_seq', 10, true);
ALTER TABLE ONLY public.redrive_audit_events
    ADD CONSTRAINT redrive_audit_events_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.redrive_contents
    ADD CONSTRAINT redrive_contents_pkey PRIMARY KEY (item);
ALTER TABLE ONLY public.redrive_events
    ADD CONSTRAINT redrive_events_pkey PRIMARY KEY (source, "position");
ALTER TABLE ONLY public.redrive_failures
    ADD CONSTRAINT redrive_failures_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.redrive_installation
    ADD CONSTRAINT redrive_installation_pkey PRIMARY KEY (secret);
ALTER TABLE ONLY public.redrive_item_keys
    ADD CONSTRAINT redrive_item_keys_pkey PRIMARY KEY (key, queue, reported);
ALTER TABLE ONLY public.redrive_items
    ADD CONSTRAINT redrive_items_pkey PRIMARY KEY (number) WITH (fillfactor='40');
ALTER TABLE ONLY public.redrive_outcomes
    ADD CONSTRAINT redrive_outcomes_pkey PRIMARY KEY (redrive, item);
ALTER TABLE ONLY public.redrive_queues
    ADD CONSTRAINT redrive_queues_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.redrive_schema_version
    ADD CONSTRAINT redrive_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.redrive_sources
    ADD CONSTRAINT redrive_sources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.redrive_streams
    ADD CONSTRAINT redrive_streams_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.redrive_tallies
    ADD CONSTRAINT redrive_tallies_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.redrive_task_requests
    ADD CONSTRAINT redrive_task_requests_pkey PRIMARY KEY (request_id);
ALTER TABLE ONLY public.redrive_tasks
    ADD CONSTRAINT redrive_tasks_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.redrive_tokens
    ADD CONSTRAINT redrive_tokens_pkey PRIMARY KEY (digest);
CREATE INDEX redrive_audit_by_action ON public.redrive_audit_events USING btree (action, number);
CREATE INDEX redrive_audit_by_subject ON public.redrive_audit_events USING btree (subject, number);
CREATE UNIQUE INDEX redrive_events_by_key ON public.redrive_events USING btree (source, idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX redrive_failures_by_item ON public.redrive_failures USING btree (item, number);
CREATE INDEX redrive_item_keys_by_item ON public.redrive_item_keys USING btree (item);
CREATE INDEX redrive_items_dead ON public.redrive_items USING btree (death, kind, parked) WHERE (state = 3);
CREATE INDEX redrive_items_dead_by_cause ON public.redrive_items USING btree (fingerprint, queue, death, kind, parked, failed_at) WHERE (state = 3);
CREATE INDEX redrive_items_dead_by_queue ON public.redrive_items USING btree (queue, death, kind, parked) WHERE (state = 3);
CREATE INDEX redrive_items_discarded ON public.redrive_items USING btree (death) WHERE (state = 6);
CREATE INDEX redrive_items_finished ON public.redrive_items USING btree (queue, state, due_at) WHERE (state >= 4);
CREATE INDEX redrive_items_leased ON public.redrive_items USING btree (due_at) WHERE (state = 2);
CREATE INDEX redrive_items_moved ON public.redrive_items USING btree (redrive, number) WHERE (redrive IS NOT NULL);
CREATE UNIQUE INDEX redrive_items_parked ON public.redrive_items USING btree (id) WHERE (parked IS TRUE);
CREATE INDEX redrive_items_pending ON public.redrive_items USING btree (queue, redriven, due_at, number) WHERE (state = 1);
CREATE INDEX redrive_items_watched ON public.redrive_items USING btree (due_at) WHERE ((state = 5) AND (redrive IS NOT NULL));
CREATE INDEX redrive_outcomes_failed ON public.redrive_outcomes USING btree (redrive, fingerprint, item) WHERE (result = 4);
CREATE INDEX redrive_streams_backing_off ON public.redrive_streams USING btree (queue, due_at) WHERE (state = 4);
CREATE INDEX redrive_streams_blocked ON public.redrive_streams USING btree (name, queue) WHERE (state = 5);
CREATE UNIQUE INDEX redrive_streams_by_name ON public.redrive_streams USING btree (name);
CREATE INDEX redrive_streams_by_priority ON public.redrive_streams USING btree (queue, priority DESC, due_at) WHERE (state = 2);
CREATE INDEX redrive_streams_by_queue ON public.redrive_streams USING btree (queue, name);
CREATE INDEX redrive_streams_by_source ON public.redrive_streams USING btree (source, number);
CREATE INDEX redrive_streams_by_wait ON public.redrive_streams USING btree (queue, due_at) WHERE (state = 2);
CREATE INDEX redrive_streams_leased ON public.redrive_streams USING btree (due_at) WHERE (state = 3);
CREATE INDEX redrive_tallies_by_task ON public.redrive_tallies USING btree (redrive, number);
CREATE UNIQUE INDEX redrive_tasks_by_active_scope ON public.redrive_tasks USING btree (active_scope);
CREATE INDEX redrive_tasks_running ON public.redrive_tasks USING btree (number) WHERE (state = 1);
CREATE UNIQUE INDEX redrive_tokens_by_name ON public.redrive_tokens USING btree (name) WHERE (revoked_at IS NULL);
