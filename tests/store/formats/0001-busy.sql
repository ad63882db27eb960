-- A SQLite store as this format's release left it in the middle of its work. Never edit it.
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
INSERT INTO "askers" VALUES('C0ROOM000:1798919935.971256','U0MEMBER1',1.79891993599339389793e+09);
INSERT INTO "askers" VALUES('C0ROOM001:1798919936.006225','U0MEMBER1',1.79891993601067662236e+09);
INSERT INTO "askers" VALUES('C0ROOM002:1798919936.029618','U0MEMBER1',1.7989199361094388962e+09);
INSERT INTO "askers" VALUES('C0ROOM003:1798919937.385576','U0MEMBER1',1.79891993738860249516e+09);
INSERT INTO "askers" VALUES('C0ROOM004:1798919937.418485','U0MEMBER1',1.79891993742133736609e+09);
INSERT INTO "askers" VALUES('C0ROOM005:1798919937.454764','U0MEMBER1',1.79891997128865909578e+09);
INSERT INTO "askers" VALUES('C0ROOM006:1798919937.520382','U0MEMBER1',1.79891993758860921858e+09);
INSERT INTO "askers" VALUES('C0ROOM007:1798919941.273676','U0MEMBER1',1.79891994127652335164e+09);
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
INSERT INTO "audit" VALUES(1,1.79891993740068888664e+09,'T0SANDBOX','C0ROOM003:1798919937.385576','1f38eec4605efa61','shown','','','','question','Day?','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(2,1.79891993743134331702e+09,'T0SANDBOX','C0ROOM004:1798919937.418485','fae41b2b30b105f9','shown','','','','devices.reset','Wipe the phone','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(3,1.79891993744740104682e+09,'T0SANDBOX','C0ROOM004:1798919937.418485','fae41b2b30b105f9','endorsed','U0SECOND001','once','thread','devices.reset','Wipe the phone','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(4,1.79891993749835824968e+09,'T0SANDBOX','C0ROOM005:1798919937.454764','8544fb25d5a33e73','shown','','','','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
INSERT INTO "audit" VALUES(5,1.7989199712886919975e+09,'T0SANDBOX','C0ROOM005:1798919937.454764','8544fb25d5a33e73','decided','U0APPROVER1','once','thread','payments.send','Pay the venue
amount: 120','','["U0MEMBER1"]');
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	identity TEXT NOT NULL, 
	task TEXT NOT NULL, 
	received_at DOUBLE NOT NULL, 
	payload TEXT, 
	UNIQUE (identity)
);
INSERT INTO "events" VALUES(1,'said:C0ROOM000:1798919935.971256:1:','C0ROOM000:1798919935.971256',1.79891993597211241728e+09,NULL);
INSERT INTO "events" VALUES(3,'said:C0ROOM001:1798919936.006225:1:','C0ROOM001:1798919936.006225',1.79891993600687789918e+09,NULL);
INSERT INTO "events" VALUES(5,'said:C0ROOM002:1798919936.029618:1:','C0ROOM002:1798919936.029618',1.79891993602994561198e+09,NULL);
INSERT INTO "events" VALUES(7,'said:C0ROOM002:1798919936.106346:0:','C0ROOM002:1798919936.029618',1.79891993610661268237e+09,NULL);
INSERT INTO "events" VALUES(8,'said:C0ROOM003:1798919937.385576:1:','C0ROOM003:1798919937.385576',1.79891993738586974146e+09,NULL);
INSERT INTO "events" VALUES(10,'said:C0ROOM004:1798919937.418485:1:','C0ROOM004:1798919937.418485',1.79891993741876220699e+09,NULL);
INSERT INTO "events" VALUES(12,'tapped:U0SECOND001:1798919937.441555:once','C0ROOM004:1798919937.418485',1.79891993744209122661e+09,NULL);
INSERT INTO "events" VALUES(13,'said:C0ROOM005:1798919937.454764:1:','C0ROOM005:1798919937.454764',1.79891993745501446722e+09,NULL);
INSERT INTO "events" VALUES(15,'said:C0ROOM006:1798919937.520382:1:','C0ROOM006:1798919937.520382',1.79891993752064228064e+09,NULL);
INSERT INTO "events" VALUES(17,'said:C0ROOM007:1798919941.273676:1:','C0ROOM007:1798919941.273676',1.7989199412739310265e+09,NULL);
INSERT INTO "events" VALUES(19,'tapped:U0APPROVER1:1798919971.286354:once','C0ROOM005:1798919937.454764',1.79891997128662824633e+09,NULL);
INSERT INTO "events" VALUES(20,'command:074a1873519c05ff','command:074a1873519c05ff',1.79891997128800201419e+09,NULL);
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
INSERT INTO "tasks" VALUES('C0ROOM000:1798919935.971256','{"key":"C0ROOM000:1798919935.971256","channel":"C0ROOM000","root":"1798919935.971256","title":"failed","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919935.993394,"heard":["1798919935.971256"],"sent":["1798919935.971256"],"surveyed":true,"session":"6af3595e-9e11-4c62-b56e-0ff7ddddba49","session_used":true,"round":1,"turns":[{"id":"b5008fa160db2cb3","bookmark":{"after":null},"started_at":1798919935.9868994,"requests":[{"post":{"ts":"1798919935.971256","user":"U0MEMBER1","text":""},"at":1798919935.971256,"mentioned":true}],"places":[],"ending":{"outcome":"error","seconds":0.006422996520996094,"text":""}}],"last_outcome":"error","continuable":"b5008fa160db2cb3","placements":{"messages":{"ending:b5008fa160db2cb3":{"channel":"C0ROOM000","in_thread":true,"after_ts":"1798919935.998654","transient":false,"ts":"1798919936.004562","digest":"95de70ef56015b58"}},"newest_ts":"1798919936.004562","newest_in_order_ts":"1798919936.004562","reaction":"x"}}',0,NULL);
INSERT INTO "tasks" VALUES('C0ROOM001:1798919936.006225','{"key":"C0ROOM001:1798919936.006225","channel":"C0ROOM001","root":"1798919936.006225","title":"held","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919936.0106766,"heard":["1798919936.006225"],"surveyed":true,"session":"e5f0fe83-d7c8-4594-b9ab-c23992ae6b9b","session_used":true,"round":1,"holds":[{"id":"9149f23451832f22","obstacle":"no-credits","requests":[{"post":{"ts":"1798919936.006225","user":"U0MEMBER1","text":"held"},"at":1798919936.006225,"mentioned":true}]}],"placements":{"messages":{"hold:9149f23451832f22":{"channel":"C0ROOM001","in_thread":true,"after_ts":"1798919936.015052","transient":true,"ts":"1798919936.023920","digest":"faaac7805001746e"}},"newest_ts":"1798919936.023920","newest_in_order_ts":"1798919936.023920","reaction":"raised_hand"}}',0,1.79952473601067662245e+09);
INSERT INTO "tasks" VALUES('C0ROOM002:1798919936.029618','{"key":"C0ROOM002:1798919936.029618","channel":"C0ROOM002","root":"1798919936.029618","title":"running","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919936.109439,"heard":["1798919936.029618","1798919936.106346"],"sent":["1798919936.029618"],"surveyed":true,"session":"919382cc-c757-485e-894f-14b665c6c025","session_used":true,"uploads":[{"slack_id":"F5ADA58C6FD","id":"1ff530ff-caea-41ae-a400-7ebdf9356580","confirmed":true}],"waiting":[{"post":{"ts":"1798919936.106346","user":"U0MEMBER1","text":"waiting"},"at":1798919936.106346}],"turns":[{"id":"5045d17420fcead8","bookmark":{"after":null,"prompt":"running\n\nAttached files:\n- ''a.txt'' (file id 1ff530ff-caea-41ae-a400-7ebdf9356580)"},"started_at":1798919936.0880075,"requests":[{"post":{"ts":"1798919936.029618","user":"U0MEMBER1","text":"running","files":[{"id":"F5ADA58C6FD","name":"a.txt","media_type":"application/octet-stream","size":1,"url":"http://127.0.0.1:40449/download/F5ADA58C6FD"}]},"at":1798919936.029618,"mentioned":true}]}],"placements":{"messages":{"status:0":{"channel":"C0ROOM002","in_thread":true,"after_ts":"1798919936.029618","transient":true,"ts":"1798919936.082208","digest":"a692df3ce9ff5020"},"text:5045d17420fcead8:0":{"channel":"C0ROOM002","in_thread":true,"after_ts":"1798919936.095630","transient":false,"ts":"1798919936.098948"},"waiting:1798919936.106346":{"channel":"C0ROOM002","in_thread":true,"after_ts":"1798919936.098948","transient":true,"ts":"1798919937.356685","digest":"126ec35f94e665d4"}},"newest_ts":"1798919937.356685","newest_in_order_ts":"1798919936.098948","reaction":"hourglass_flowing_sand"}}',1,1.79952473610943889615e+09);
INSERT INTO "tasks" VALUES('C0ROOM003:1798919937.385576','{"key":"C0ROOM003:1798919937.385576","channel":"C0ROOM003","root":"1798919937.385576","title":"asking","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919937.3886025,"heard":["1798919937.385576"],"sent":["1798919937.385576"],"surveyed":true,"session":"89d00d97-884c-4643-ac9c-e47dc60a82be","session_used":true,"turns":[{"id":"654c6bf57c0a9b51","bookmark":{"after":null,"prompt":"asking"},"started_at":1798919937.393656,"requests":[{"post":{"ts":"1798919937.385576","user":"U0MEMBER1","text":"asking"},"at":1798919937.385576,"mentioned":true}],"seen_cards":["15251879-985b-417e-96a3-dcede82b5982","call-15251879-985b-417e-96a3-dcede82b5982"]}],"cards":[{"id":"1f38eec4605efa61","turn":"654c6bf57c0a9b51","offset":0,"ask":{"call_ids":["call-15251879-985b-417e-96a3-dcede82b5982"],"own_id":"15251879-985b-417e-96a3-dcede82b5982","questions":[{"text":"Day?","options":[{"label":"Thursday"},{"label":"Friday"}]}]},"opened_at":1798919937.4006546,"asked_of":["U0MEMBER1"],"in_history":true}],"placements":{"messages":{"status:0":{"channel":"C0ROOM003","in_thread":true,"after_ts":"1798919937.385576","transient":true,"ts":"1798919937.393014","digest":"99c37f6a209f95a2"},"card:1f38eec4605efa61:0":{"channel":"C0ROOM003","in_thread":true,"after_ts":"1798919937.393014","transient":false,"ts":"1798919937.408259","digest":"44725e403676db0b"}},"newest_ts":"1798919937.408259","newest_in_order_ts":"1798919937.408259","reaction":"raised_hand"}}',1,NULL);
INSERT INTO "tasks" VALUES('C0ROOM004:1798919937.418485','{"key":"C0ROOM004:1798919937.418485","channel":"C0ROOM004","root":"1798919937.418485","title":"endorsed","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919937.4213374,"heard":["1798919937.418485"],"sent":["1798919937.418485"],"surveyed":true,"session":"ecb15cba-28da-48f0-8781-495de03c2756","session_used":true,"turns":[{"id":"8e8db800ce00ec42","bookmark":{"after":null,"prompt":"endorsed"},"started_at":1798919937.4266672,"requests":[{"post":{"ts":"1798919937.418485","user":"U0MEMBER1","text":"endorsed"},"at":1798919937.418485,"mentioned":true}],"seen_cards":["b6889329-3660-40fa-b97e-d43a0ccd9c35"]}],"cards":[{"id":"fae41b2b30b105f9","turn":"8e8db800ce00ec42","offset":0,"ask":{"call_ids":["b6889329-3660-40fa-b97e-d43a0ccd9c35"],"own_id":"b6889329-3660-40fa-b97e-d43a0ccd9c35","approval":{"action":"devices.reset","title":"Wipe the phone","params":{}}},"opened_at":1798919937.4313033,"asked_of":["U0MEMBER1"],"in_history":true,"approvers_found":true,"copies":["U0APPROVER1","U0SECOND001"],"endorsed_by":["U0SECOND001"]}],"placements":{"messages":{"status:0":{"channel":"C0ROOM004","in_thread":true,"after_ts":"1798919937.418485","transient":true,"ts":"1798919937.425890","digest":"27eae3fc94d32233"},"card:fae41b2b30b105f9:0":{"channel":"C0ROOM004","in_thread":true,"after_ts":"1798919937.425890","transient":false,"ts":"1798919937.439753","digest":"4c87f6dcb2e80de7"},"card:fae41b2b30b105f9:U0APPROVER1":{"channel":"D0APPROVER1","in_thread":false,"after_ts":"1798919637.434745","transient":false,"ts":"1798919937.441095","digest":"6a1cbc614911cb96"},"card:fae41b2b30b105f9:U0SECOND001":{"channel":"D0SECOND001","in_thread":false,"after_ts":"1798919637.434782","transient":false,"ts":"1798919937.441234","digest":"6a1cbc614911cb96"}},"newest_ts":"1798919937.439753","newest_in_order_ts":"1798919937.439753","reaction":"raised_hand"}}',1,NULL);
INSERT INTO "tasks" VALUES('C0ROOM005:1798919937.454764','{"key":"C0ROOM005:1798919937.454764","channel":"C0ROOM005","root":"1798919937.454764","title":"decided","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919971.288659,"heard":["1798919937.454764"],"sent":["1798919937.454764"],"surveyed":true,"session":"d6b5c0bb-7361-4f1c-b12d-77e1e7460dab","session_used":true,"turns":[{"id":"1ed4a6c36892a49b","bookmark":{"after":null,"prompt":"decided"},"started_at":1798919937.493432,"requests":[{"post":{"ts":"1798919937.454764","user":"U0MEMBER1","text":"decided"},"at":1798919937.454764,"mentioned":true}],"places":[{"start":7}],"seen_cards":["44f927d5-47ef-44fc-a405-0a9ed89f41ff"]}],"cards":[{"id":"8544fb25d5a33e73","turn":"1ed4a6c36892a49b","offset":7,"ask":{"call_ids":["44f927d5-47ef-44fc-a405-0a9ed89f41ff"],"own_id":"44f927d5-47ef-44fc-a405-0a9ed89f41ff","approval":{"action":"payments.send","title":"Pay the venue","params":{"amount":120}}},"opened_at":1798919937.4982858,"asked_of":["U0MEMBER1"],"in_history":true,"approvers_found":true,"copies":["U0APPROVER1","U0SECOND001"],"decision":{"id":"6206e2ab3f2f7373","verdict":"once","by":["U0APPROVER1"],"at":1798919971.286609,"place":"thread"}}],"placements":{"messages":{"status:0":{"channel":"C0ROOM005","in_thread":true,"after_ts":"1798919937.454764","transient":true,"ts":"1798919937.492755","digest":"c48205743aa0274d"},"card:8544fb25d5a33e73:U0APPROVER1":{"channel":"D0APPROVER1","in_thread":false,"after_ts":"1798919637.499381","transient":false,"ts":"1798919937.505681","digest":"cb721d76b87884b3"},"card:8544fb25d5a33e73:U0SECOND001":{"channel":"D0SECOND001","in_thread":false,"after_ts":"1798919637.499464","transient":false,"ts":"1798919937.505789","digest":"cb721d76b87884b3"},"card:8544fb25d5a33e73:0":{"channel":"C0ROOM005","in_thread":true,"after_ts":"1798919937.505568","transient":false,"ts":"1798919937.511211","digest":"bdc9e4f937e77bb8"}},"newest_ts":"1798919937.511211","newest_in_order_ts":"1798919937.511211","reaction":"hourglass_flowing_sand"}}',1,NULL);
INSERT INTO "tasks" VALUES('C0ROOM006:1798919937.520382','{"key":"C0ROOM006:1798919937.520382","channel":"C0ROOM006","root":"1798919937.520382","title":"queued 1","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919937.5886092,"heard":["1798919937.520382"],"surveyed":true,"session":"6a0a0a27-9519-4402-ada1-0c2decf4d81b","session_used":true,"waiting":[{"post":{"ts":"1798919937.520382","user":"U0MEMBER1","text":"queued 1"},"at":1798919937.520382,"mentioned":true}],"placements":{"messages":{"status:0":{"channel":"C0ROOM006","in_thread":true,"after_ts":"1798919937.520382","transient":true,"ts":"1798919937.592893","digest":"9ed164319b8f80f6"}},"newest_ts":"1798919937.592893","reaction":"hourglass_flowing_sand"}}',1,NULL);
INSERT INTO "tasks" VALUES('C0ROOM007:1798919941.273676','{"key":"C0ROOM007:1798919941.273676","channel":"C0ROOM007","root":"1798919941.273676","title":"queued 2","starter":"U0MEMBER1","askers":["U0MEMBER1"],"active_at":1798919941.2765234,"heard":["1798919941.273676"],"surveyed":true,"session":"6ef62c13-34d5-4fae-a0ea-30afe983abf1","session_used":true,"waiting":[{"post":{"ts":"1798919941.273676","user":"U0MEMBER1","text":"queued 2"},"at":1798919941.273676,"mentioned":true}],"queued":true,"placements":{"messages":{"status:0":{"channel":"C0ROOM007","in_thread":true,"after_ts":"1798919941.273676","transient":true,"ts":"1798919941.280383","digest":"254e7e4455de9dd2"}},"newest_ts":"1798919941.280383","reaction":"hourglass_flowing_sand"}}',1,NULL);
INSERT INTO "tasks" VALUES('command:074a1873519c05ff','{"key":"command:074a1873519c05ff","channel":"C0GENERAL","root":null,"opening":{"ts":"","user":"U0MEMBER1","text":"<@U0BOT0001> commanded"},"placements":{"messages":{"opening":{"channel":"C0GENERAL","in_thread":false,"after_ts":"1798919671.294606","transient":false,"digest":"f65118986719a83b"}}}}',1,NULL);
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
INSERT INTO "sqlite_sequence" VALUES('events',20);
COMMIT;
