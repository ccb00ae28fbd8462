-- A catalog in format 0002, for the pages and settings in tests/company.py. A chat model wrote its
-- first answer, and the second is a quote. Never edit it: every later migration is tried on it.
BEGIN TRANSACTION;
CREATE TABLE accounts (
	source TEXT NOT NULL, 
	id TEXT NOT NULL, 
	email TEXT, 
	name TEXT NOT NULL, 
	principals JSON NOT NULL, 
	PRIMARY KEY (source, id)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE answers (
	id TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	asker TEXT NOT NULL, 
	audience JSON NOT NULL, 
	question TEXT NOT NULL, 
	status TEXT NOT NULL, 
	text TEXT NOT NULL, 
	trace JSON NOT NULL, person TEXT DEFAULT '' NOT NULL, wording TEXT DEFAULT '' NOT NULL, privacy TEXT DEFAULT 'private' NOT NULL, review TEXT DEFAULT '' NOT NULL, revised_at DOUBLE, milliseconds INTEGER DEFAULT '0' NOT NULL, input_tokens INTEGER DEFAULT '0' NOT NULL, output_tokens INTEGER DEFAULT '0' NOT NULL, cached BOOLEAN DEFAULT 0 NOT NULL, miss TEXT, gap INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "answers" VALUES('91db3fdee15d4639a60f4583e60cf795',1.79826063670744037623e+09,'slack:UBO','[["anyone", "everyone"]]','How much annual leave do employees get?','answered','Employees get 25 days of annual leave a year [1].','{"generation": "fb6333aba203445e8b673a93630cc1b7", "query": "How much annual leave do employees get?", "confidence": 1.0, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 28, "rewrite": 0, "search": 19, "rerank": 2, "write": 7}, "tokens": {"input": 100, "output": 20}}','bo@example.com','72f9b26efae7f0558a984051fe28e8c8','public','',NULL,28,100,20,0,NULL,NULL);
INSERT INTO "answers" VALUES('d320a96cf5d643aca31a0fec572dda95',1.79826063675120329855e+09,'slack:UBO','[["anyone", "everyone"]]','How often are laptops replaced?','answered','**Laptops**
Laptops are replaced every 3 years. Contractors bring their own. [1]','{"generation": "fb6333aba203445e8b673a93630cc1b7", "query": "How often are laptops replaced?", "confidence": 0.6667, "cached": false, "degraded": ["write"], "steps": [], "timings_ms": {"total": 9, "rewrite": 0, "search": 5, "rerank": 1, "write": 2}, "tokens": {"input": 0, "output": 0}}','bo@example.com','2b15a6ee1ea4880ca0b2d06fadbb564b','public','',NULL,9,0,0,0,NULL,NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created_at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	rule TEXT
);
INSERT INTO "audit" VALUES(1,1.79826063676584029199e+09,'ana@example.com','sync --confirm-removals','handbook',NULL);
CREATE TABLE cards (
	reply_id TEXT NOT NULL, 
	card_id TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (reply_id)
);
CREATE TABLE channels (
	id TEXT NOT NULL, 
	settings JSON NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE contacts (
	platform TEXT NOT NULL, 
	id TEXT NOT NULL, 
	email TEXT, 
	conversation TEXT NOT NULL, 
	PRIMARY KEY (platform, id)
);
CREATE TABLE corrections (
	answer TEXT NOT NULL, 
	marked_at DOUBLE NOT NULL, 
	due_at DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	is_urgent BOOLEAN NOT NULL, 
	PRIMARY KEY (answer)
);
CREATE TABLE dirty (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (source, document)
);
CREATE TABLE documents (
	source TEXT NOT NULL, 
	id TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	version TEXT NOT NULL, 
	content_hash TEXT NOT NULL, 
	path TEXT NOT NULL, 
	rule_id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	url TEXT NOT NULL, 
	updated_at DOUBLE, 
	author TEXT NOT NULL, 
	links JSON NOT NULL, 
	held BOOLEAN NOT NULL, 
	markdown TEXT NOT NULL, is_deprecated BOOLEAN DEFAULT 0 NOT NULL, linked INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (source, id)
);
INSERT INTO "documents" VALUES('handbook','hr-only/pay.md','55d2b29dd0e8','5ec67e263c61:67:1798260634586233693:1798260634586233693','cf009ac68adb751d9340f7b6280f487e','hr-only/pay.md','abf8c0a3794657eb53ae','Pay bands','https://wiki.example.com/hr-only/pay.md',1.79826063458623361585e+09,'','[]',0,'# Pay bands

The salary band for senior engineers is 88,000 euros.
',0,2);
INSERT INTO "documents" VALUES('handbook','laptops.md','55d2b29dd0e8','5ec67e263c61:76:1798260634585840737:1798260634585840737','9871e15e927f750b652c0b90627007fb','laptops.md','f7da4c5991f831c9fed6','Laptops','https://wiki.example.com/laptops.md',1.79826063458584070207e+09,'','[]',0,'# Laptops

Laptops are replaced every 3 years. Contractors bring their own.
',0,2);
INSERT INTO "documents" VALUES('handbook','leave.md','55d2b29dd0e8','5ec67e263c61:134:1798260634585589202:1798260634585589202','81500f0189f5164bce0601b90ca94ba1','leave.md','f7da4c5991f831c9fed6','Annual leave','https://wiki.example.com/leave.md',1.79826063458558917042e+09,'','[]',0,'# Annual leave

## Employees

Employees get 25 days of annual leave a year.

## Contractors

Contractors get 10 unpaid days of leave.
',0,2);
CREATE TABLE edges (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	passage TEXT NOT NULL, 
	name BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	PRIMARY KEY (source, document, passage, name)
);
INSERT INTO "edges" VALUES('handbook','hr-only/pay.md','',1012111833055931794,'parent');
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created_at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	source TEXT NOT NULL, 
	details JSON NOT NULL
);
CREATE TABLE failures (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	version TEXT, 
	path TEXT, 
	PRIMARY KEY (source, document)
);
CREATE TABLE feedback (
	answer TEXT NOT NULL, 
	giver TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (answer, giver, kind)
);
INSERT INTO "feedback" VALUES('91db3fdee15d4639a60f4583e60cf795','bo@example.com','helpful','');
CREATE TABLE gaps (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	embedder TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	checked TEXT NOT NULL
);
CREATE TABLE grants (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	layers TEXT NOT NULL, 
	doubt TEXT NOT NULL, 
	PRIMARY KEY (source, document)
);
CREATE TABLE inbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	platform TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	asker TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	has_files BOOLEAN NOT NULL, 
	details JSON NOT NULL, 
	received_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	holder TEXT, 
	due_at DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	reply_channel TEXT, 
	reply_thread TEXT, 
	reply_id TEXT, 
	answer_id TEXT, turn_at DOUBLE DEFAULT '0' NOT NULL, is_quick BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT uq_inbox_message UNIQUE (platform, channel, message_id)
);
INSERT INTO "inbox" VALUES(1,'slack','C1','1798260636.000002','1798260636.000002','UBO','mention','',0,'{"team": "T1", "is_shared": false}',1.79826063667054200168e+09,'done',NULL,1.79826065667170333865e+09,1,'C1','1798260636.000002','1798260636.000005','91db3fdee15d4639a60f4583e60cf795',1.79826063667054200168e+09,0);
INSERT INTO "inbox" VALUES(2,'slack','C1','trigger.6','91db3fdee15d4639a60f4583e60cf795','UBO','press','',0,'{"action": "helpful", "value": "91db3fdee15d4639a60f4583e60cf795", "thread": null}',1.79826063672660875318e+09,'done',NULL,1.79826065672723484035e+09,1,'C1','91db3fdee15d4639a60f4583e60cf795','',NULL,1.79826063672660875318e+09,1);
INSERT INTO "inbox" VALUES(3,'slack','C1','1798260636.000008','1798260636.000008','UBO','mention','',0,'{"team": "T1", "is_shared": false}',1.79826063673841714859e+09,'done',NULL,1.79826065673898601538e+09,1,'C1','1798260636.000008','1798260636.000011','d320a96cf5d643aca31a0fec572dda95',1.79826063673841714859e+09,0);
INSERT INTO "inbox" VALUES(4,'slack','CANY','trigger.12','trigger.12','UANA','command','',0,'{}',1.79826063676313591e+09,'done',NULL,1798260658.59468,1,'CANY','trigger.12','',NULL,1.79826063676313591e+09,1);
CREATE TABLE leases (
	name TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE names (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	name BIGINT NOT NULL, 
	title TEXT, 
	is_new BOOLEAN NOT NULL, 
	PRIMARY KEY (source, document, name)
);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',905579163105392087,NULL,0);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',1139578446008218904,NULL,0);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',380105364560109789,'pay bands',0);
INSERT INTO "names" VALUES('handbook','laptops.md',722587751110699027,NULL,0);
INSERT INTO "names" VALUES('handbook','laptops.md',232563825506883081,NULL,0);
INSERT INTO "names" VALUES('handbook','laptops.md',168129026972793693,'laptops',0);
INSERT INTO "names" VALUES('handbook','leave.md',811421700191200686,NULL,0);
INSERT INTO "names" VALUES('handbook','leave.md',201198336427089803,NULL,0);
INSERT INTO "names" VALUES('handbook','leave.md',535253657184564880,'annual leave',0);
CREATE TABLE passages (
	id TEXT NOT NULL, 
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	text_hash TEXT NOT NULL, 
	title TEXT NOT NULL, 
	headings JSON NOT NULL, 
	anchor TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "passages" VALUES('86132f32eb93d75043088bacaaef293f','handbook','hr-only/pay.md',0,'c2f580cf1039b059c6fd6d7ff7d71545','Pay bands','[]','pay-bands','The salary band for senior engineers is 88,000 euros.');
INSERT INTO "passages" VALUES('7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',1,'d2263dacd50b5b09ec4be0b9de2abab1','Laptops','[]','laptops','Laptops are replaced every 3 years. Contractors bring their own.');
INSERT INTO "passages" VALUES('8cef95a97fa926115dff9410dff3df29','handbook','leave.md',2,'7c487fb8bef30eb7e7ec44fed582977d','Annual leave','["Employees"]','employees','Employees get 25 days of annual leave a year.');
INSERT INTO "passages" VALUES('4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',3,'1e1814aca44d364b9bf2dad1504a6af7','Annual leave','["Contractors"]','contractors','Contractors get 10 unpaid days of leave.');
CREATE TABLE purges (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	names JSON NOT NULL, 
	removed_at DOUBLE, 
	PRIMARY KEY (source, document)
);
CREATE TABLE rules (
	id TEXT NOT NULL, 
	layers TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "rules" VALUES('abf8c0a3794657eb53ae','[["everyone"], ["group:hr"]]');
INSERT INTO "rules" VALUES('f7da4c5991f831c9fed6','[["everyone"]]');
CREATE TABLE sessions (
	hash TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	sender TEXT NOT NULL, 
	email TEXT, 
	PRIMARY KEY (hash)
);
CREATE TABLE sources (
	name TEXT NOT NULL, 
	policy JSON NOT NULL, 
	requested_at DOUBLE, 
	started_at DOUBLE, 
	synced_at DOUBLE, 
	error TEXT, 
	counts JSON, 
	failures_in_a_row INTEGER DEFAULT '0' NOT NULL, 
	withhold_at DOUBLE, 
	sweep_error TEXT, is_paused BOOLEAN DEFAULT 0 NOT NULL, confirmed_at DOUBLE, 
	PRIMARY KEY (name)
);
INSERT INTO "sources" VALUES('handbook','{"readers": ["everyone"], "restrict": [["hr-only/**", ["group:hr"]]], "mirrors": false, "company": [], "external_models": true}',1.79826063676636290549e+09,1.79826063863946723937e+09,1.79826063864890146252e+09,NULL,'{"added": 0, "changed": 0, "removed": 0, "unchanged": 3, "failed": 0}',0,NULL,NULL,0,1.79826063676636290549e+09);
CREATE TABLE state (
	"key" TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "state" VALUES('pages address','"http://127.0.0.1:37529"');
INSERT INTO "state" VALUES('spare','""');
INSERT INTO "state" VALUES('collection','{"name": "footnote_56304465c7c6", "embedder": "cohere:embed-v4.0", "identity": "cohere:embed-v4.0"}');
INSERT INTO "state" VALUES('generation','"fb6333aba203445e8b673a93630cc1b7"');
CREATE TABLE tallies (
	name TEXT NOT NULL, 
	day INTEGER NOT NULL, 
	count BIGINT NOT NULL, 
	PRIMARY KEY (name, day)
);
CREATE TABLE uses (
	answer TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	passage TEXT NOT NULL, 
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	score DOUBLE NOT NULL, 
	PRIMARY KEY (answer, position)
);
INSERT INTO "uses" VALUES('91db3fdee15d4639a60f4583e60cf795',0,'cited','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',1.0);
INSERT INTO "uses" VALUES('91db3fdee15d4639a60f4583e60cf795',1,'given','4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',6.66666666666666629659e-01);
INSERT INTO "uses" VALUES('91db3fdee15d4639a60f4583e60cf795',2,'given','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',0.0);
INSERT INTO "uses" VALUES('d320a96cf5d643aca31a0fec572dda95',0,'cited','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',6.66666666666666629659e-01);
INSERT INTO "uses" VALUES('d320a96cf5d643aca31a0fec572dda95',1,'given','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',0.0);
INSERT INTO "uses" VALUES('d320a96cf5d643aca31a0fec572dda95',2,'given','4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',0.0);
CREATE TABLE vectors (
	text_hash TEXT NOT NULL, 
	embedder TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (text_hash, embedder)
);
INSERT INTO "vectors" VALUES('c2f580cf1039b059c6fd6d7ff7d71545','cohere:embed-v4.0',X'00000000000000000000000000000000F304B53E00000000F304B53E0000000000000000F304B53E00000000F304B53E0000000000000000F304353F00000000');
INSERT INTO "vectors" VALUES('d2263dacd50b5b09ec4be0b9de2abab1','cohere:embed-v4.0',X'000000000000000000000000000000000000000000000000ABAAAA3EABAA2A3F0000000000000000ABAAAA3EABAAAA3EABAAAA3EABAAAA3E0000000000000000');
INSERT INTO "vectors" VALUES('7c487fb8bef30eb7e7ec44fed582977d','cohere:embed-v4.0',X'9084C13E00000000000000000000000000000000000000009084C13E9084413F000000000000000000000000000000009084C13E000000000000000000000000');
INSERT INTO "vectors" VALUES('1e1814aca44d364b9bf2dad1504a6af7','cohere:embed-v4.0',X'2EF9E43E00000000000000000000000000000000000000002EF9E43E2EF9E43E2EF9E43E000000000000000000000000000000002EF9E43E0000000000000000');
CREATE INDEX ix_accounts_email ON accounts (email);
CREATE INDEX ix_accounts_id ON accounts (id);
CREATE INDEX ix_answers_created_at ON answers (created_at);
CREATE INDEX ix_inbox_reply ON inbox (platform, reply_channel, reply_thread);
CREATE INDEX ix_inbox_state ON inbox (state);
CREATE INDEX ix_inbox_thread ON inbox (platform, channel, thread);
CREATE INDEX ix_passages_document ON passages (source, document);
CREATE INDEX ix_passages_text_hash ON passages (text_hash);
CREATE INDEX ix_contacts_email ON contacts (email);
CREATE INDEX ix_edges_name ON edges (name);
CREATE INDEX ix_names_is_new ON names (is_new);
CREATE INDEX ix_names_name ON names (name);
CREATE INDEX ix_uses_document ON uses (source, document, role);
CREATE INDEX ix_answers_miss ON answers (miss, gap);
CREATE INDEX ix_answers_wording ON answers (wording);
CREATE INDEX ix_documents_linked ON documents (linked);
CREATE INDEX ix_inbox_answer_id ON inbox (answer_id);
CREATE INDEX ix_inbox_asker ON inbox (asker, received_at);
CREATE INDEX ix_inbox_reply_id ON inbox (reply_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('inbox',4);
INSERT INTO "sqlite_sequence" VALUES('audit',1);
COMMIT;
