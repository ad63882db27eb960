-- A SQLite store as this format's release wrote it. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE askers (
	task TEXT NOT NULL,
	person TEXT NOT NULL,
	active_at DOUBLE NOT NULL,
	PRIMARY KEY (task, person)
);
INSERT INTO "askers" VALUES('C0GENERAL:1798908243.345293','U0MEMBER1',1.79890824348731493947e+09);
CREATE TABLE audit (
	id INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	team TEXT NOT NULL,
	task TEXT NOT NULL,
	card TEXT NOT NULL,
	event TEXT NOT NULL,
	person TEXT NOT NULL,
	choice TEXT NOT NULL,
	place TEXT NOT NULL,
	action TEXT NOT NULL,
	shown TEXT NOT NULL,
	detail TEXT NOT NULL,
	askers JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1.79890824341105723385e+09,'T0SANDBOX','C0GENERAL:1798908243.345293','c6024c57faa00baa','shown','','','','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(2,1.798908243487398386e+09,'T0SANDBOX','C0GENERAL:1798908243.345293','c6024c57faa00baa','decided','U0APPROVER1','once','thread','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	identity TEXT NOT NULL,
	task TEXT NOT NULL,
	received_at DOUBLE NOT NULL,
	payload TEXT,
	UNIQUE (identity)
);
INSERT INTO "events" VALUES(1,'said:C0GENERAL:1798908243.345293:1:','C0GENERAL:1798908243.345293',1.79890824334727120401e+09,NULL);
INSERT INTO "events" VALUES(3,'said:C0GENERAL:1798908243.472257:0:','C0GENERAL:1798908243.345293',1.79890824347311544416e+09,NULL);
INSERT INTO "events" VALUES(4,'tapped:U0APPROVER1:1798908243.476620:once','C0GENERAL:1798908243.345293',1.79890824347761106496e+09,NULL);
INSERT INTO "events" VALUES(5,'said:C0GENERAL:1798908244.472257:0:','C0GENERAL:1798908243.345293',1.79890824899036240579e+09,'{"channel":"C0GENERAL","root":"1798908243.345293","kind":"said","post":{"ts":"1798908244.472257","user":"U0MEMBER1","text":"thanks","attached":"","files":[],"app":null},"mentioned":false,"under_our_message":false,"edited_ts":""}');
CREATE TABLE owner (
	id INTEGER NOT NULL,
	team TEXT NOT NULL,
	bot_user TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "owner" VALUES(1,'T0SANDBOX','U0BOT0001');
CREATE TABLE tasks (
	"key" TEXT NOT NULL,
	record TEXT NOT NULL,
	open BOOLEAN NOT NULL,
	tidy_at DOUBLE,
	PRIMARY KEY ("key")
);
INSERT INTO "tasks" VALUES('C0GENERAL:1798908243.345293','{"key":"C0GENERAL:1798908243.345293","channel":"C0GENERAL","root":"1798908243.345293","title":"pay the venue","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798908243.487315,"heard":["1798908243.345293","1798908243.472257"],"sent":["1798908243.345293"],"surveyed":true,"session":"c989d731-c034-464d-89a9-7a5cd524e1a9","session_used":true,"uploads":[{"slack_id":"F0C12CD31B2","id":"5eeee9f1-ac56-4589-a6d1-f078da1e59af","confirmed":true}],"waiting":[{"post":{"ts":"1798908243.472257","user":"U0MEMBER1","text":"then tip"},"at":1798908243.472257}],"turns":[{"id":"5f7f086bb7a21918","bookmark":{"after":null,"prompt":"pay the venue\n\nAttached files:\n- ''invoice.pdf'' (file id 5eeee9f1-ac56-4589-a6d1-f078da1e59af)"},"started_at":1798908243.3995228,"requests":[{"post":{"ts":"1798908243.345293","user":"U0MEMBER1","text":"pay the venue","files":[{"id":"F0C12CD31B2","name":"invoice.pdf","media_type":"application/octet-stream","size":1,"url":"http://127.0.0.1:44349/download/F0C12CD31B2"}]},"at":1798908243.345293,"mentioned":true}],"places":[{"start":7}],"seen_cards":["f49b5b05-1696-4ff4-9c0b-b82697391997"]}],"cards":[{"id":"c6024c57faa00baa","turn":"5f7f086bb7a21918","offset":7,"ask":{"call_ids":["f49b5b05-1696-4ff4-9c0b-b82697391997"],"own_id":"f49b5b05-1696-4ff4-9c0b-b82697391997","approval":{"action":"payments.send","title":"Pay the venue","params":{"amount":120}}},"opened_at":1798908243.4108074,"asked_of":["U0MEMBER1"],"in_history":true,"approvers_found":true,"copies":["U0APPROVER1"],"decision":{"id":"007326d8000461c2","verdict":"once","by":["U0APPROVER1"],"at":1798908243.47756,"place":"thread","attempted":true}}],"placements":{"messages":{"status:0":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798908243.345293","transient":true,"ts":"1798908243.383283","digest":"8cb89bbd6795e63c"},"card:c6024c57faa00baa:U0APPROVER1":{"channel":"D0APPROVER1","in_thread":false,"after_ts":"1798907943.423288","transient":false,"ts":"1798908243.441340","digest":"21057971b48b13d7"},"card:c6024c57faa00baa:0":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798908243.452336","transient":false,"ts":"1798908243.464542","digest":"3b848500b76521ea"},"waiting:1798908243.472257":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798908243.464542","transient":true,"ts":"1798908245.676802","digest":"0d6ae922f6b833d5"}},"newest_ts":"1798908245.676802","newest_in_order_ts":"1798908243.464542","reaction":"hourglass_flowing_sand"}}',1,1.79951304348731493942e+09);
CREATE INDEX ix_events_received_at ON events (received_at);
CREATE INDEX ix_events_task ON events (task);
CREATE INDEX ix_events_pending ON events (id) WHERE payload IS NOT NULL;
CREATE INDEX ix_tasks_open ON tasks (open);
CREATE INDEX ix_tasks_tidy_at ON tasks (tidy_at);
CREATE INDEX ix_askers_recent ON askers (person, active_at);
CREATE INDEX ix_audit_at ON audit (at);
CREATE INDEX ix_audit_card ON audit (card);
CREATE INDEX ix_audit_choice ON audit (choice);
CREATE TRIGGER audit_no_UPDATE BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER audit_no_DELETE BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',5);
COMMIT;
