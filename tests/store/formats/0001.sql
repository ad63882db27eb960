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
INSERT INTO "askers" VALUES('C0GENERAL:1798905662.632850','U0MEMBER1',1.79890566277781796455e+09);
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
INSERT INTO "audit" VALUES(1,1.79890566270102858544e+09,'T0SANDBOX','C0GENERAL:1798905662.632850','83ae2623c6970b58','shown','','','','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(2,1.79890566277790164948e+09,'T0SANDBOX','C0GENERAL:1798905662.632850','83ae2623c6970b58','decided','U0APPROVER1','once','thread','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	identity TEXT NOT NULL,
	task TEXT NOT NULL,
	received_at DOUBLE NOT NULL,
	payload TEXT,
	UNIQUE (identity)
);
INSERT INTO "events" VALUES(1,'said:C0GENERAL:1798905662.632850:1:','C0GENERAL:1798905662.632850',1.79890566263623023031e+09,NULL);
INSERT INTO "events" VALUES(3,'said:C0GENERAL:1798905662.761863:0:','C0GENERAL:1798905662.632850',1.79890566276273226736e+09,NULL);
INSERT INTO "events" VALUES(4,'tapped:U0APPROVER1:1798905662.766188:once','C0GENERAL:1798905662.632850',1.79890566276722216601e+09,NULL);
INSERT INTO "events" VALUES(5,'said:C0GENERAL:1798905663.761863:0:','C0GENERAL:1798905662.632850',1.79890566828020215034e+09,'{"channel":"C0GENERAL","root":"1798905662.632850","kind":"said","post":{"ts":"1798905663.761863","user":"U0MEMBER1","text":"thanks","attached":"","files":[],"app":null},"mentioned":false,"under_our_message":false,"edited_ts":""}');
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
INSERT INTO "tasks" VALUES('C0GENERAL:1798905662.632850','{"key":"C0GENERAL:1798905662.632850","channel":"C0GENERAL","root":"1798905662.632850","title":"pay the venue","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798905662.777818,"heard":["1798905662.632850","1798905662.761863"],"sent":["1798905662.632850"],"surveyed":true,"session":"186c79f1-ed47-42b6-a032-36ff892ba9c0","session_used":true,"uploads":[{"slack_id":"F52C6B20738","id":"98fa749f-e5b0-4c8b-97b6-0252ab729c0e","confirmed":true}],"waiting":[{"post":{"ts":"1798905662.761863","user":"U0MEMBER1","text":"then tip"},"at":1798905662.761863}],"turns":[{"id":"aac92d8aa9867028","bookmark":{"after":null,"prompt":"pay the venue\n\nAttached files:\n- ''invoice.pdf'' (file id 98fa749f-e5b0-4c8b-97b6-0252ab729c0e)"},"started_at":1798905662.6897087,"requests":[{"post":{"ts":"1798905662.632850","user":"U0MEMBER1","text":"pay the venue","files":[{"id":"F52C6B20738","name":"invoice.pdf","media_type":"application/octet-stream","size":1,"url":"http://127.0.0.1:40485/download/F52C6B20738"}]},"at":1798905662.63285,"mentioned":true}],"places":[{"start":7}],"seen_cards":["335889f6-fb8e-4c24-8e0d-35be39a28a0f"]}],"cards":[{"id":"83ae2623c6970b58","turn":"aac92d8aa9867028","offset":7,"ask":{"call_ids":["335889f6-fb8e-4c24-8e0d-35be39a28a0f"],"own_id":"335889f6-fb8e-4c24-8e0d-35be39a28a0f","approval":{"action":"payments.send","title":"Pay the venue","params":{"amount":120}}},"opened_at":1798905662.7007964,"asked_of":["U0MEMBER1"],"in_history":true,"approvers_found":true,"copies":["U0APPROVER1"],"decision":{"id":"377202eea1257dba","verdict":"once","by":["U0APPROVER1"],"at":1798905662.7671657,"place":"thread","attempted":true}}],"placements":{"messages":{"status:0":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798905662.632850","transient":true,"ts":"1798905662.673263","digest":"c3ecdf67a095e647"},"card:83ae2623c6970b58:U0APPROVER1":{"channel":"D0APPROVER1","in_thread":false,"after_ts":"1798905362.712669","transient":false,"ts":"1798905662.728945","digest":"aaf4410e2f68b488"},"card:83ae2623c6970b58:0":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798905662.739632","transient":false,"ts":"1798905662.751567","digest":"5af6e3c8a0d9730e"},"waiting:1798905662.761863":{"channel":"C0GENERAL","in_thread":true,"after_ts":"1798905662.751567","transient":true,"ts":"1798905664.966486","digest":"0d6ae922f6b833d5"}},"newest_ts":"1798905664.966486","newest_in_order_ts":"1798905662.751567","reaction":"hourglass_flowing_sand"}}',1,1.79951046277781796451e+09);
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
