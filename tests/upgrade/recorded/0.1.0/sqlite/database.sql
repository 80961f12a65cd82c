BEGIN TRANSACTION;
CREATE TABLE redrive_audit_events (
	number INTEGER NOT NULL,
	occurred_at BIGINT NOT NULL,
	action TEXT NOT NULL,
	identity BLOB NOT NULL,
	subject TEXT NOT NULL,
	queue TEXT,
	kind SMALLINT,
	source TEXT,
	filter TEXT NOT NULL,
	detail TEXT NOT NULL,
	reason BLOB NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_audit_events" VALUES(1,1577836800000000,'token.create',X'73757065727669736F72','admin',NULL,NULL,NULL,'','{"role": "admin", "queues": [], "sources": [], "kinds": [], "by_certificate": false}',X'');
INSERT INTO "redrive_audit_events" VALUES(2,1577836800000000,'token.create',X'74657374','scoped',NULL,NULL,NULL,'','{"role": "operator", "queues": ["let*"], "sources": ["orders"], "kinds": ["effect"], "by_certificate": false}',X'');
INSERT INTO "redrive_audit_events" VALUES(3,1577836800000000,'token.create',X'74657374','revoked',NULL,NULL,NULL,'','{"role": "admin", "queues": [], "sources": [], "kinds": [], "by_certificate": false}',X'');
INSERT INTO "redrive_audit_events" VALUES(4,1577836800000000,'token.create',X'74657374','expiring',NULL,NULL,NULL,'','{"role": "viewer", "queues": [], "sources": [], "kinds": [], "by_certificate": false}',X'');
INSERT INTO "redrive_audit_events" VALUES(5,1577836800000000,'token.revoke',X'74657374','revoked',NULL,NULL,NULL,'','',X'');
INSERT INTO "redrive_audit_events" VALUES(6,1577836800000000,'dead_letter.retry',X'61646D696E','3-8776380c2a71','letters',1,NULL,'','{"retried": true, "payload_replaced": true}',X'61207479706F');
INSERT INTO "redrive_audit_events" VALUES(7,1577836800000000,'dead_letter.discard',X'61646D696E','','letters',1,NULL,'','{"count": 2, "ids": ["4-aa7f9350e411", "5-198c60725245"]}',X'6E6F74206E6565646564');
INSERT INTO "redrive_audit_events" VALUES(8,1577836800000000,'dead_letter.restore',X'61646D696E','5-198c60725245','letters',1,NULL,'','{"count": 1, "ids": ["5-198c60725245"]}',X'');
INSERT INTO "redrive_audit_events" VALUES(9,1577836800000000,'queue.update',X'61646D696E','held','held',NULL,NULL,'','{"max_attempts": 3, "paused": true}',X'');
INSERT INTO "redrive_audit_events" VALUES(10,1577836800000000,'queue.update',X'61646D696E','parking','parking',NULL,NULL,'','{"stream_failure": "park"}',X'');
INSERT INTO "redrive_audit_events" VALUES(11,1577836800000000,'source.trim',X'61646D696E','orders',NULL,1,'orders','','{"count": 1, "trimmed_through": 1}',X'');
INSERT INTO "redrive_audit_events" VALUES(12,1577836800000000,'redrive.start',X'61646D696E','1b-78ac093da2d4','completed',NULL,NULL,'{"queue": "completed"}','{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1000, "batch_pause": "0s"}}',X'6D656E646564');
INSERT INTO "redrive_audit_events" VALUES(13,1577836800000000,'redrive.finish',X'73757065727669736F72','1b-78ac093da2d4','completed',NULL,NULL,'{"queue": "completed"}','{"moved": 2}',X'');
INSERT INTO "redrive_audit_events" VALUES(14,1577836800000000,'redrive.start',X'61646D696E','21-9d441f5495bc','cancelled',NULL,NULL,'{"queue": "cancelled"}','{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1, "batch_pause": "3600s"}}',X'6D656E646564');
INSERT INTO "redrive_audit_events" VALUES(15,1577836800000000,'redrive.cancel',X'61646D696E','21-9d441f5495bc','cancelled',NULL,NULL,'{"queue": "cancelled"}','{"moved": 1}',X'7468652077726F6E67207175657565');
INSERT INTO "redrive_audit_events" VALUES(16,1577836800000000,'redrive.start',X'61646D696E','26-ffb41ce0d2e8','paused',NULL,NULL,'{"queue": "paused"}','{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 1, "batch_pause": "3600s", "max_rate": 5.0}}',X'6D656E646564');
INSERT INTO "redrive_audit_events" VALUES(17,1577836800000000,'redrive.pause',X'61646D696E','26-ffb41ce0d2e8','paused',NULL,NULL,'{"queue": "paused"}','{"moved": 1, "cause": "operator", "detail": "Paused by admin."}',X'756E74696C206D6F726E696E67');
INSERT INTO "redrive_audit_events" VALUES(18,1577836800000000,'redrive.start',X'61646D696E','41-f0d8f7ffade6','failing',NULL,NULL,'{"queue": "failing"}','{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 11, "batch_pause": "3600s"}}',X'6D656E646564');
INSERT INTO "redrive_audit_events" VALUES(19,1577836800000000,'redrive.pause',X'73757065727669736F72','41-f0d8f7ffade6','failing',NULL,NULL,'{"queue": "failing"}','{"moved": 11, "cause": "failing", "detail": "11 of the last 11 first attempts failed, most often with: Boom: it broke"}',X'');
INSERT INTO "redrive_audit_events" VALUES(20,1577836800000000,'queue.update',X'61646D696E','guarded','guarded',NULL,NULL,'','{"backoff_initial": "300s", "backoff_max": "300s"}',X'');
INSERT INTO "redrive_audit_events" VALUES(21,1577836800000000,'redrive.start',X'61646D696E','5d-584ad5942656','guarded',NULL,NULL,'{"queue": "guarded"}','{"moved": 0, "limit": null, "unguarded": false, "pace": {"batch_size": 6, "batch_pause": "3600s"}}',X'6D656E646564');
INSERT INTO "redrive_audit_events" VALUES(22,1577836800000000,'queue.update',X'61646D696E','unguarded','unguarded',NULL,NULL,'','{"backoff_initial": "300s", "backoff_max": "300s"}',X'');
INSERT INTO "redrive_audit_events" VALUES(23,1577836800000000,'redrive.start',X'61646D696E','6e-c26591a15616','unguarded',NULL,NULL,'{"queue": "unguarded"}','{"moved": 0, "limit": null, "unguarded": true, "pace": {"batch_size": 6, "batch_pause": "3600s"}}',X'6D656E646564');
CREATE TABLE redrive_contents (
	item INTEGER NOT NULL,
	name BLOB NOT NULL,
	idempotency_key BLOB NOT NULL,
	stream TEXT,
	position BIGINT,
	headers TEXT,
	envelope BLOB NOT NULL,
	payload BLOB NOT NULL,
	PRIMARY KEY (item)
);
INSERT INTO "redrive_contents" VALUES(1,X'636861726765',X'6B',NULL,NULL,'{
"tenant":"\u00e9''\""}',X'00FE',X'00FF');
INSERT INTO "redrive_contents" VALUES(3,X'',X'',NULL,NULL,NULL,X'',X'656469746564');
INSERT INTO "redrive_contents" VALUES(4,X'',X'',NULL,NULL,NULL,X'',X'6F726967696E616C');
INSERT INTO "redrive_contents" VALUES(5,X'',X'',NULL,NULL,NULL,X'',X'6F726967696E616C');
INSERT INTO "redrive_contents" VALUES(11,X'',X'6B',NULL,NULL,NULL,X'',X'30');
INSERT INTO "redrive_contents" VALUES(12,X'',X'',NULL,NULL,NULL,X'',X'30');
INSERT INTO "redrive_contents" VALUES(13,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(14,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(17,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(21,X'506C61636564',X'6B32','parking',2,'{
"n":"1"}',X'',X'32');
INSERT INTO "redrive_contents" VALUES(23,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(24,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(29,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(30,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(34,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(35,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(39,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(40,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(41,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(42,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(43,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(44,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(45,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(46,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(47,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(48,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(49,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(50,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(51,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(77,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(78,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(79,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(80,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(81,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(82,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(83,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(84,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(94,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(95,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(96,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(97,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(98,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(99,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(100,X'',X'',NULL,NULL,NULL,X'',X'78');
INSERT INTO "redrive_contents" VALUES(101,X'',X'',NULL,NULL,NULL,X'',X'78');
CREATE TABLE redrive_events (
	source TEXT NOT NULL,
	position INTEGER NOT NULL,
	appended_at BIGINT NOT NULL,
	size INTEGER NOT NULL,
	name BLOB NOT NULL,
	idempotency_key BLOB,
	headers TEXT,
	payload BLOB NOT NULL,
	PRIMARY KEY (source, position)
);
INSERT INTO "redrive_events" VALUES('orders',2,1577836800000000,21,X'506C61636564',X'6B32','{
"n":"1"}',X'32');
INSERT INTO "redrive_events" VALUES('orders',3,1577836800000000,21,X'506C61636564',X'6B33','{
"n":"1"}',X'33');
INSERT INTO "redrive_events" VALUES('orders',4,1577836800000000,21,X'506C61636564',X'6B34','{
"n":"1"}',X'34');
CREATE TABLE redrive_failures (
	number INTEGER NOT NULL,
	item BIGINT NOT NULL,
	failed_at BIGINT NOT NULL,
	attempt INTEGER NOT NULL,
	size INTEGER NOT NULL,
	error_type BLOB NOT NULL,
	error_message BLOB NOT NULL,
	error_trace BLOB NOT NULL,
	replaced_payload BLOB,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_failures" VALUES(2,1,1577836800000000,0,42,X'54696D656F7574',X'6E6F20616E7377657220002066726F6D20636166C3A9',X'6C696E6520310A6C696E652032',NULL);
INSERT INTO "redrive_failures" VALUES(6,3,1577836800000000,3,20,X'426F6F6D',X'69742062726F6B65',X'',X'6F726967696E616C');
INSERT INTO "redrive_failures" VALUES(7,4,1577836800000000,3,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(8,5,1577836800000000,3,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(9,3,1577836800000000,1,15,X'426F6F6D',X'7374696C6C2077726F6E67',X'',NULL);
INSERT INTO "redrive_failures" VALUES(15,13,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(16,14,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(18,17,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(22,21,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(25,23,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(26,24,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(28,24,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(31,29,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(32,30,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(36,34,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(37,35,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(52,39,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(53,40,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(54,41,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(55,42,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(56,43,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(57,44,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(58,45,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(59,46,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(60,47,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(61,48,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(62,49,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(63,50,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(64,51,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(66,39,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(67,40,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(68,41,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(69,42,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(70,43,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(71,44,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(72,45,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(73,46,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(74,47,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(75,48,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(76,49,1577836800000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(85,77,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(86,78,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(87,79,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(88,80,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(89,81,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(90,82,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(91,83,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(92,84,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(102,94,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(103,95,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(104,96,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(105,97,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(106,98,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(107,99,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(108,100,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(109,101,1577836800000000,0,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(111,78,1577836860000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(112,79,1577836860000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(113,95,1577836860000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
INSERT INTO "redrive_failures" VALUES(114,96,1577836860000000,1,12,X'426F6F6D',X'69742062726F6B65',X'',NULL);
CREATE TABLE redrive_installation (
	secret TEXT NOT NULL,
	last_number BIGINT NOT NULL,
	PRIMARY KEY (secret)
);
INSERT INTO "redrive_installation" VALUES('fb5020f1ab25102d20c7fb5664cea67dc7926807eca276bca6dea732505f01d8',114);
CREATE TABLE redrive_item_keys (
	"key" BLOB NOT NULL,
	queue TEXT NOT NULL,
	reported BOOLEAN NOT NULL,
	item BIGINT NOT NULL,
	item_id TEXT NOT NULL,
	PRIMARY KEY ("key", queue, reported)
);
INSERT INTO "redrive_item_keys" VALUES(X'6B','letters',1,1,'1-4c1b941a7516');
INSERT INTO "redrive_item_keys" VALUES(X'6B','live',0,11,'b-43a9f726bed7');
CREATE TABLE redrive_items (
	number INTEGER NOT NULL,
	due_at BIGINT NOT NULL,
	size INTEGER NOT NULL,
	attempts INTEGER NOT NULL,
	kind SMALLINT NOT NULL,
	state SMALLINT NOT NULL,
	parked BOOLEAN NOT NULL,
	redriven BOOLEAN NOT NULL,
	isolated BOOLEAN NOT NULL,
	shared BOOLEAN NOT NULL,
	lease BIGINT,
	redrive BIGINT,
	round INTEGER,
	death BIGINT,
	failure BIGINT,
	failed_at BIGINT,
	fingerprint TEXT,
	id TEXT NOT NULL,
	queue TEXT NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_items" VALUES(1,1577836800000000,32,0,2,3,0,0,0,0,NULL,NULL,NULL,2,2,1577836800000000,'ff87b59fb7de','1-4c1b941a7516','letters');
INSERT INTO "redrive_items" VALUES(3,1577836800000000,6,1,1,3,0,0,0,0,NULL,NULL,NULL,9,9,1577836800000000,'79de8241d559','3-8776380c2a71','letters');
INSERT INTO "redrive_items" VALUES(4,1577836800000000,8,3,1,6,0,0,0,0,NULL,NULL,NULL,7,7,1577836800000000,'c0d3963856e3','4-aa7f9350e411','letters');
INSERT INTO "redrive_items" VALUES(5,1577836800000000,8,3,1,3,0,0,0,0,NULL,NULL,NULL,10,8,1577836800000000,'c0d3963856e3','5-198c60725245','letters');
INSERT INTO "redrive_items" VALUES(11,1577837100000000,1,0,1,1,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'b-43a9f726bed7','live');
INSERT INTO "redrive_items" VALUES(12,1577836800000000,1,0,1,1,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'c-af559b0f3437','held');
INSERT INTO "redrive_items" VALUES(13,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,15,15,1577836800000000,'c0d3963856e3','d-d99e9dec869f','previewed');
INSERT INTO "redrive_items" VALUES(14,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,16,16,1577836800000000,'c0d3963856e3','e-758e22f457de','previewed');
INSERT INTO "redrive_items" VALUES(17,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,18,18,1577836800000000,'c0d3963856e3','11-02500357d0e7','previewed');
INSERT INTO "redrive_items" VALUES(21,1577836800000000,21,1,1,3,1,0,0,0,NULL,NULL,NULL,22,22,1577836800000000,'c0d3963856e3','s73d445cb2667a44-2','parking');
INSERT INTO "redrive_items" VALUES(23,1577836800000000,1,1,1,4,0,1,0,1,NULL,NULL,NULL,NULL,25,1577836800000000,'c0d3963856e3','17-b8718470052a','completed');
INSERT INTO "redrive_items" VALUES(24,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,28,28,1577836800000000,'c0d3963856e3','18-035e6ff2ba7e','completed');
INSERT INTO "redrive_items" VALUES(29,1577836800000000,1,0,1,1,0,1,0,0,NULL,33,1,NULL,31,1577836800000000,'c0d3963856e3','1d-4e2f3261964e','cancelled');
INSERT INTO "redrive_items" VALUES(30,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,32,32,1577836800000000,'c0d3963856e3','1e-5403c3cd7bee','cancelled');
INSERT INTO "redrive_items" VALUES(34,1577836800000000,1,0,1,1,0,1,0,0,NULL,38,1,NULL,36,1577836800000000,'c0d3963856e3','22-4bb90ca9f6f1','paused');
INSERT INTO "redrive_items" VALUES(35,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,37,37,1577836800000000,'c0d3963856e3','23-3a7e7a68fc36','paused');
INSERT INTO "redrive_items" VALUES(39,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,66,66,1577836800000000,'c0d3963856e3','27-20a001b90aa1','failing');
INSERT INTO "redrive_items" VALUES(40,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,67,67,1577836800000000,'c0d3963856e3','28-1931da75eba2','failing');
INSERT INTO "redrive_items" VALUES(41,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,68,68,1577836800000000,'c0d3963856e3','29-b9d8ab321e15','failing');
INSERT INTO "redrive_items" VALUES(42,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,69,69,1577836800000000,'c0d3963856e3','2a-7f53dadf1acd','failing');
INSERT INTO "redrive_items" VALUES(43,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,70,70,1577836800000000,'c0d3963856e3','2b-f7028da80347','failing');
INSERT INTO "redrive_items" VALUES(44,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,71,71,1577836800000000,'c0d3963856e3','2c-e5cf8b434a01','failing');
INSERT INTO "redrive_items" VALUES(45,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,72,72,1577836800000000,'c0d3963856e3','2d-a8157f8c7d18','failing');
INSERT INTO "redrive_items" VALUES(46,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,73,73,1577836800000000,'c0d3963856e3','2e-73ffe24092a6','failing');
INSERT INTO "redrive_items" VALUES(47,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,74,74,1577836800000000,'c0d3963856e3','2f-58fc87710793','failing');
INSERT INTO "redrive_items" VALUES(48,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,75,75,1577836800000000,'c0d3963856e3','30-927ff99133b1','failing');
INSERT INTO "redrive_items" VALUES(49,1577836800000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,76,76,1577836800000000,'c0d3963856e3','31-99b8c3390b4d','failing');
INSERT INTO "redrive_items" VALUES(50,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,63,63,1577836800000000,'c0d3963856e3','32-132874837da4','failing');
INSERT INTO "redrive_items" VALUES(51,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,64,64,1577836800000000,'c0d3963856e3','33-f3b747ebcf8a','failing');
INSERT INTO "redrive_items" VALUES(77,1577836860000000,1,1,1,4,0,1,0,1,NULL,NULL,NULL,NULL,85,1577836800000000,'c0d3963856e3','4d-376e5851b260','guarded');
INSERT INTO "redrive_items" VALUES(78,1577836860000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,111,111,1577836860000000,'c0d3963856e3','4e-7901b028e06e','guarded');
INSERT INTO "redrive_items" VALUES(79,1577837157238417,1,1,1,1,0,1,0,1,NULL,93,NULL,NULL,112,1577836860000000,'c0d3963856e3','4f-fcc1cbd89ad1','guarded');
INSERT INTO "redrive_items" VALUES(80,1577837160000000,1,1,1,5,0,1,0,1,NULL,93,1,NULL,88,1577836800000000,'c0d3963856e3','50-4ce6f360e62f','guarded');
INSERT INTO "redrive_items" VALUES(81,1577837160000000,1,1,1,2,0,1,0,1,203099720178032017,93,1,NULL,89,1577836800000000,'c0d3963856e3','51-01e4dae40b21','guarded');
INSERT INTO "redrive_items" VALUES(82,1577836800000000,1,0,1,1,0,1,0,0,NULL,93,1,NULL,90,1577836800000000,'c0d3963856e3','52-356cdbf456ad','guarded');
INSERT INTO "redrive_items" VALUES(83,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,91,91,1577836800000000,'c0d3963856e3','53-ffb6ab9cb2ed','guarded');
INSERT INTO "redrive_items" VALUES(84,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,92,92,1577836800000000,'c0d3963856e3','54-e8b8b4eaf97e','guarded');
INSERT INTO "redrive_items" VALUES(94,1577836860000000,1,1,1,4,0,1,0,1,NULL,NULL,NULL,NULL,102,1577836800000000,'c0d3963856e3','5e-46ef3f8066c2','unguarded');
INSERT INTO "redrive_items" VALUES(95,1577836860000000,1,1,1,3,0,1,0,1,NULL,NULL,NULL,113,113,1577836860000000,'c0d3963856e3','5f-ce316b98067c','unguarded');
INSERT INTO "redrive_items" VALUES(96,1577837108714859,1,1,1,1,0,1,0,1,NULL,110,NULL,NULL,114,1577836860000000,'c0d3963856e3','60-5c8905ffcd40','unguarded');
INSERT INTO "redrive_items" VALUES(97,1577837160000000,1,1,1,5,0,1,0,1,NULL,110,NULL,NULL,105,1577836800000000,'c0d3963856e3','61-39ea29069041','unguarded');
INSERT INTO "redrive_items" VALUES(98,1577837160000000,1,1,1,2,0,1,0,1,165517217539665935,110,NULL,NULL,106,1577836800000000,'c0d3963856e3','62-0af2a8672cd2','unguarded');
INSERT INTO "redrive_items" VALUES(99,1577836800000000,1,0,1,1,0,1,0,0,NULL,110,NULL,NULL,107,1577836800000000,'c0d3963856e3','63-c9e75fe195a0','unguarded');
INSERT INTO "redrive_items" VALUES(100,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,108,108,1577836800000000,'c0d3963856e3','64-9ae7a1883e5a','unguarded');
INSERT INTO "redrive_items" VALUES(101,1577836800000000,1,0,1,3,0,0,0,0,NULL,NULL,NULL,109,109,1577836800000000,'c0d3963856e3','65-16fd233df8a4','unguarded');
CREATE TABLE redrive_outcomes (
	redrive INTEGER NOT NULL,
	item INTEGER NOT NULL,
	decided_at BIGINT NOT NULL,
	result SMALLINT NOT NULL,
	item_id TEXT NOT NULL,
	fingerprint TEXT,
	error_type BLOB,
	error_message BLOB,
	PRIMARY KEY (redrive, item)
)
 WITHOUT ROWID

;
INSERT INTO "redrive_outcomes" VALUES(27,23,1577836800000000,2,'17-b8718470052a',NULL,NULL,NULL);
INSERT INTO "redrive_outcomes" VALUES(27,24,1577836800000000,4,'18-035e6ff2ba7e','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,39,1577836800000000,4,'27-20a001b90aa1','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,40,1577836800000000,4,'28-1931da75eba2','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,41,1577836800000000,4,'29-b9d8ab321e15','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,42,1577836800000000,4,'2a-7f53dadf1acd','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,43,1577836800000000,4,'2b-f7028da80347','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,44,1577836800000000,4,'2c-e5cf8b434a01','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,45,1577836800000000,4,'2d-a8157f8c7d18','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,46,1577836800000000,4,'2e-73ffe24092a6','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,47,1577836800000000,4,'2f-58fc87710793','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,48,1577836800000000,4,'30-927ff99133b1','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(65,49,1577836800000000,4,'31-99b8c3390b4d','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(93,77,1577836860000000,2,'4d-376e5851b260',NULL,NULL,NULL);
INSERT INTO "redrive_outcomes" VALUES(93,78,1577836860000000,4,'4e-7901b028e06e','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
INSERT INTO "redrive_outcomes" VALUES(110,94,1577836860000000,2,'5e-46ef3f8066c2',NULL,NULL,NULL);
INSERT INTO "redrive_outcomes" VALUES(110,95,1577836860000000,4,'5f-ce316b98067c','c0d3963856e3',X'426F6F6D',X'69742062726F6B65');
CREATE TABLE redrive_queues (
	name TEXT NOT NULL,
	max_attempts INTEGER NOT NULL,
	backoff_initial BIGINT NOT NULL,
	backoff_max BIGINT NOT NULL,
	paused BOOLEAN NOT NULL,
	stream_failure SMALLINT NOT NULL,
	last_claim_at BIGINT,
	last_live_claim_at BIGINT,
	PRIMARY KEY (name)
);
INSERT INTO "redrive_queues" VALUES('letters',10,1000000,60000000,0,1,1577836800000000,1577836800000000);
INSERT INTO "redrive_queues" VALUES('live',10,1000000,60000000,0,1,NULL,NULL);
INSERT INTO "redrive_queues" VALUES('held',3,1000000,60000000,1,1,NULL,NULL);
INSERT INTO "redrive_queues" VALUES('previewed',10,1000000,60000000,0,1,NULL,NULL);
INSERT INTO "redrive_queues" VALUES('parking',10,1000000,60000000,0,2,1577836800000000,1577836800000000);
INSERT INTO "redrive_queues" VALUES('blocking',10,1000000,60000000,0,1,1577836800000000,1577836800000000);
INSERT INTO "redrive_queues" VALUES('completed',10,1000000,60000000,0,1,1577836800000000,NULL);
INSERT INTO "redrive_queues" VALUES('cancelled',10,1000000,60000000,0,1,NULL,NULL);
INSERT INTO "redrive_queues" VALUES('paused',10,1000000,60000000,0,1,NULL,NULL);
INSERT INTO "redrive_queues" VALUES('failing',10,1000000,60000000,0,1,1577836800000000,NULL);
INSERT INTO "redrive_queues" VALUES('guarded',10,300000000,300000000,0,1,1577836860000000,NULL);
INSERT INTO "redrive_queues" VALUES('unguarded',10,300000000,300000000,0,1,1577836860000000,NULL);
CREATE TABLE redrive_schema_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT redrive_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "redrive_schema_version" VALUES('0001');
CREATE TABLE redrive_sources (
	name TEXT NOT NULL,
	head BIGINT NOT NULL,
	trimmed_through BIGINT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "redrive_sources" VALUES('orders',4,1);
CREATE TABLE redrive_streams (
	number INTEGER NOT NULL,
	name TEXT NOT NULL,
	source TEXT NOT NULL,
	queue TEXT NOT NULL,
	priority INTEGER NOT NULL,
	epoch BIGINT NOT NULL,
	watermark BIGINT NOT NULL,
	head BIGINT NOT NULL,
	state SMALLINT NOT NULL,
	due_at BIGINT NOT NULL,
	attempt BIGINT NOT NULL,
	lease BIGINT,
	leased_through BIGINT NOT NULL,
	shared BOOLEAN NOT NULL,
	isolated_through BIGINT NOT NULL,
	error_type BLOB,
	error_message BLOB,
	error_trace BLOB,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_streams" VALUES(19,'blocking','orders','blocking',3,681667568697817206,1,4,5,1577836800000000,1,NULL,2,0,0,X'426F6F6D',X'69742062726F6B65',X'');
INSERT INTO "redrive_streams" VALUES(20,'parking','orders','parking',3,521648296765585988,2,4,2,1577836800000000,0,NULL,2,0,0,NULL,NULL,NULL);
CREATE TABLE redrive_tallies (
	number INTEGER NOT NULL,
	redrive BIGINT NOT NULL,
	recovered INTEGER NOT NULL,
	forwarded INTEGER NOT NULL,
	failed_again INTEGER NOT NULL,
	round INTEGER,
	passed INTEGER NOT NULL,
	failed INTEGER NOT NULL,
	heard_at BIGINT NOT NULL,
	errors JSON NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_tallies" VALUES(1,93,1,0,0,1,1,0,1577836860000000,'[]');
INSERT INTO "redrive_tallies" VALUES(2,93,0,0,1,1,0,1,1577836860000000,'[["c0d3963856e3", "Boom: it broke", 1]]');
INSERT INTO "redrive_tallies" VALUES(3,93,0,0,0,1,0,1,1577836860000000,'[["c0d3963856e3", "Boom: it broke", 1]]');
INSERT INTO "redrive_tallies" VALUES(4,93,0,0,0,1,0,0,1577837160000000,'[]');
INSERT INTO "redrive_tallies" VALUES(5,110,1,0,0,NULL,0,0,1577836860000000,'[]');
INSERT INTO "redrive_tallies" VALUES(6,110,0,0,1,NULL,0,0,1577836860000000,'[]');
INSERT INTO "redrive_tallies" VALUES(7,110,0,0,0,NULL,0,0,1577837160000000,'[]');
CREATE TABLE redrive_task_requests (
	request_id BLOB NOT NULL,
	redrive BIGINT NOT NULL,
	PRIMARY KEY (request_id)
);
INSERT INTO "redrive_task_requests" VALUES(X'636F6D706C65746564',27);
INSERT INTO "redrive_task_requests" VALUES(X'63616E63656C6C6564',33);
INSERT INTO "redrive_task_requests" VALUES(X'706175736564',38);
INSERT INTO "redrive_task_requests" VALUES(X'6661696C696E67',65);
INSERT INTO "redrive_task_requests" VALUES(X'67756172646564',93);
INSERT INTO "redrive_task_requests" VALUES(X'756E67756172646564',110);
CREATE TABLE redrive_tasks (
	number INTEGER NOT NULL,
	id TEXT NOT NULL,
	active_scope TEXT,
	scope TEXT NOT NULL,
	state SMALLINT NOT NULL,
	selection JSON NOT NULL,
	previewed BOOLEAN NOT NULL,
	unguarded BOOLEAN NOT NULL,
	pace JSON NOT NULL,
	parked_left_out BIGINT NOT NULL,
	started_by BLOB NOT NULL,
	reason BLOB NOT NULL,
	started_at BIGINT NOT NULL,
	finished_at BIGINT,
	pause_cause SMALLINT,
	pause_detail BLOB NOT NULL,
	cursor BIGINT NOT NULL,
	next_batch_at BIGINT NOT NULL,
	moved BIGINT NOT NULL,
	recovered BIGINT NOT NULL,
	forwarded BIGINT NOT NULL,
	failed_again BIGINT NOT NULL,
	queues JSON NOT NULL,
	guard JSON NOT NULL,
	speed JSON NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "redrive_tasks" VALUES(27,'1b-78ac093da2d4',NULL,'7012397c01b699d534dc347d023f9d97fed116ed4db16194738c549ac772b844',3,'{"filter": {"queue": "completed"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 26, "most": null}',0,0,'{"batch_size": 1000, "batch_pause": 0, "max_rate": null}',0,X'61646D696E',X'6D656E646564',1577836800000000,1577836800000000,NULL,X'',26,1577836800000000,2,1,0,1,'["completed"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 2, "passed": 1, "failed": 1, "recent_passed": 1, "recent_failed": 1, "recent_errors": [["c0d3963856e3", "Boom: it broke", 1]]}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO "redrive_tasks" VALUES(33,'21-9d441f5495bc',NULL,'2425af8d359a67c9281e90362634e1b383ebcf0b14df965f362247e91d750fdf',4,'{"filter": {"queue": "cancelled"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 32, "most": null}',0,0,'{"batch_size": 1, "batch_pause": 3600000000, "max_rate": null}',0,X'61646D696E',X'6D656E646564',1577836800000000,1577836800000000,NULL,X'',31,1577840400000000,1,0,0,0,'["cancelled"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 1, "window": 20, "moved": 1, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO "redrive_tasks" VALUES(38,'26-ffb41ce0d2e8','bb4dc0cd1398535fff469fe288073cd0da391297c5a696e0b1a0e29904f45bec','bb4dc0cd1398535fff469fe288073cd0da391297c5a696e0b1a0e29904f45bec',2,'{"filter": {"queue": "paused"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 37, "most": null}',0,0,'{"batch_size": 1, "batch_pause": 3600000000, "max_rate": 5.0}',0,X'61646D696E',X'6D656E646564',1577836800000000,NULL,1,X'5061757365642062792061646D696E2E',36,1577840400000000,1,0,0,0,'["paused"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 1, "window": 20, "moved": 1, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO "redrive_tasks" VALUES(65,'41-f0d8f7ffade6','19953690bc6b8a7aac7b384f628d46cbfe1acebdaf75a0a248c76a0f28e30d4e','19953690bc6b8a7aac7b384f628d46cbfe1acebdaf75a0a248c76a0f28e30d4e',2,'{"filter": {"queue": "failing"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 64, "most": null}',0,0,'{"batch_size": 11, "batch_pause": 3600000000, "max_rate": null}',0,X'61646D696E',X'6D656E646564',1577836800000000,NULL,2,X'3131206F6620746865206C61737420313120666972737420617474656D707473206661696C65642C206D6F7374206F6674656E20776974683A20426F6F6D3A2069742062726F6B65',62,1577840400000000,11,0,0,11,'["failing"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 11, "passed": 0, "failed": 11, "recent_passed": 0, "recent_failed": 11, "recent_errors": [["c0d3963856e3", "Boom: it broke", 11]]}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO "redrive_tasks" VALUES(93,'5d-584ad5942656','b1c272fd0839135f986fe11bd684324a1c202c89627aa8176a11daf909c9253c','b1c272fd0839135f986fe11bd684324a1c202c89627aa8176a11daf909c9253c',1,'{"filter": {"queue": "guarded"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 92, "most": null}',0,0,'{"batch_size": 6, "batch_pause": 3600000000, "max_rate": null}',0,X'61646D696E',X'6D656E646564',1577836800000000,NULL,NULL,X'',90,1577840400000000,6,0,0,0,'["guarded"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 6, "window": 20, "moved": 6, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
INSERT INTO "redrive_tasks" VALUES(110,'6e-c26591a15616','60b95d0e3c6a31bca9658e44a4eda803655e741c662816d84ca8f87a981afe49','60b95d0e3c6a31bca9658e44a4eda803655e741c662816d84ca8f87a981afe49',1,'{"filter": {"queue": "unguarded"}, "limit": null, "include_parked": false, "as_of": 1577836800000000, "cutoff": 109, "most": null}',0,1,'{"batch_size": 6, "batch_pause": 3600000000, "max_rate": null}',0,X'61646D696E',X'6D656E646564',1577836800000000,NULL,NULL,X'',107,1577840400000000,6,0,0,0,'["unguarded"]','{"heard_at": 1577836800000000, "round": 1, "awaiting_in_all_rounds": 0, "window": 20, "moved": 0, "passed": 0, "failed": 0, "recent_passed": 0, "recent_failed": 0, "recent_errors": []}','{"sampled_at": 1577836800000000, "letters": 0, "rate": 0.0}');
CREATE TABLE redrive_tokens (
	digest TEXT NOT NULL,
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	queues JSON NOT NULL,
	sources JSON NOT NULL,
	kinds JSON NOT NULL,
	by_certificate BOOLEAN NOT NULL,
	created_at BIGINT NOT NULL,
	expires_at BIGINT,
	revoked_at BIGINT,
	PRIMARY KEY (digest)
);
INSERT INTO "redrive_tokens" VALUES('651ec89cc374fda9f3b3a67482daada190a0700f31c265ebe1c8bd3810b74256','admin','admin','[]','[]','[]',0,1577836800000000,NULL,NULL);
INSERT INTO "redrive_tokens" VALUES('2037477d5741ad666da4a90bae4a9de8b91adae0a9464243b938c7e767a79a1d','scoped','operator','["let*"]','["orders"]','["effect"]',0,1577836800000000,NULL,NULL);
INSERT INTO "redrive_tokens" VALUES('0fcb1184f4d14e31aae8706408b38f777021b34cfcd3c4507f3df3e59633dba2','revoked','admin','[]','[]','[]',0,1577836800000000,NULL,1577836800000000);
INSERT INTO "redrive_tokens" VALUES('d0b4d8b04328248c8852936c9a29bf2652d3c448e2fb29ae71e024c1f8cb33a5','expiring','viewer','[]','[]','[]',0,1577836800000000,1578009600000000,NULL);
CREATE INDEX redrive_audit_by_action ON redrive_audit_events (action, number);
CREATE INDEX redrive_audit_by_subject ON redrive_audit_events (subject, number);
CREATE UNIQUE INDEX redrive_events_by_key ON redrive_events (source, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX redrive_failures_by_item ON redrive_failures (item, number);
CREATE INDEX redrive_item_keys_by_item ON redrive_item_keys (item);
CREATE INDEX redrive_items_dead ON redrive_items (death, kind, parked) WHERE state = 3;
CREATE INDEX redrive_items_dead_by_cause ON redrive_items (fingerprint, queue, death, kind, parked, failed_at) WHERE state = 3;
CREATE INDEX redrive_items_dead_by_queue ON redrive_items (queue, death, kind, parked) WHERE state = 3;
CREATE INDEX redrive_items_discarded ON redrive_items (death) WHERE state = 6;
CREATE INDEX redrive_items_finished ON redrive_items (queue, state, due_at) WHERE state >= 4;
CREATE INDEX redrive_items_leased ON redrive_items (due_at) WHERE state = 2;
CREATE INDEX redrive_items_moved ON redrive_items (redrive, number) WHERE redrive IS NOT NULL;
CREATE UNIQUE INDEX redrive_items_parked ON redrive_items (id) WHERE parked IS 1;
CREATE INDEX redrive_items_pending ON redrive_items (queue, redriven, due_at, number) WHERE state = 1;
CREATE INDEX redrive_items_watched ON redrive_items (due_at) WHERE state = 5 AND redrive IS NOT NULL;
CREATE INDEX redrive_outcomes_failed ON redrive_outcomes (redrive, fingerprint, item) WHERE result = 4;
CREATE INDEX redrive_streams_backing_off ON redrive_streams (queue, due_at) WHERE state = 4;
CREATE INDEX redrive_streams_blocked ON redrive_streams (name, queue) WHERE state = 5;
CREATE UNIQUE INDEX redrive_streams_by_name ON redrive_streams (name);
CREATE INDEX redrive_streams_by_priority ON redrive_streams (queue, priority DESC, due_at) WHERE state = 2;
CREATE INDEX redrive_streams_by_queue ON redrive_streams (queue, name);
CREATE INDEX redrive_streams_by_source ON redrive_streams (source, number);
CREATE INDEX redrive_streams_by_wait ON redrive_streams (queue, due_at) WHERE state = 2;
CREATE INDEX redrive_streams_leased ON redrive_streams (due_at) WHERE state = 3;
CREATE INDEX redrive_tallies_by_task ON redrive_tallies (redrive, number);
CREATE UNIQUE INDEX redrive_tasks_by_active_scope ON redrive_tasks (active_scope);
CREATE INDEX redrive_tasks_running ON redrive_tasks (number) WHERE state = 1;
CREATE UNIQUE INDEX redrive_tokens_by_name ON redrive_tokens (name) WHERE revoked_at IS NULL;
COMMIT;
