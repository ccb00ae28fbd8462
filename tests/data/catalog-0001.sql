-- A catalog as the first release wrote it, for the pages and settings in tests/company.py.
-- Never edit it: every later migration is tried on it.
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
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	id TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	asker TEXT NOT NULL,
	audience JSON NOT NULL,
	question TEXT NOT NULL,
	status TEXT NOT NULL,
	text TEXT NOT NULL,
	passages JSON NOT NULL,
	trace JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "answers" VALUES('bde86a9b37984680b8bf8f3c4ec5c528',1.79820832024241423607e+09,'slack:UBO','[["anyone", "everyone"]]','How much annual leave do employees get?','answered','Employees get 25 days of annual leave a year [1].','[{"id": "8cef95a97fa926115dff9410dff3df29", "source": "handbook", "document": "leave.md", "cited": true}, {"id": "4c0e22a5a8b818cee4e1ebb2ea7b6761", "source": "handbook", "document": "leave.md", "cited": false}, {"id": "7d17e574fd62bc645e3fde77130eda6d", "source": "handbook", "document": "laptops.md", "cited": false}]','{"scores": {"8cef95a97fa926115dff9410dff3df29": 1.0, "4c0e22a5a8b818cee4e1ebb2ea7b6761": 0.6666666666666666, "7d17e574fd62bc645e3fde77130eda6d": 0.0}, "dropped": [], "query": "How much annual leave do employees get?", "cached": false, "degraded": [], "timings_ms": {"total": 53, "rewrite": 0, "search": 27, "rerank": 4, "write": 22}, "tokens": {"input": 100, "output": 20}}');
INSERT INTO "answers" VALUES('f010cd9627d34c5d9b04471af849e641',1.79820832028033685684e+09,'slack:UBO','[["anyone", "everyone"]]','Where do bicycles park?','declined','I found nothing on that in the pages this channel can see. You can ask #ask-people.','[]','{"scores": {}, "dropped": [], "query": "Where do bicycles park?", "cached": false, "degraded": [], "timings_ms": {"total": 8, "rewrite": 0, "search": 6, "rerank": 2, "write": 0}, "tokens": {"input": 0, "output": 0}}');
INSERT INTO "answers" VALUES('63b49d9a327247c3a009b164523bbc76',1.79820832031098961833e+09,'slack:UANA','[["anyone", "everyone", "group:hr", "user:ana@example.com"]]','What is the salary band for senior engineers?','answered','The salary band for senior engineers is 88,000 euros [1].','[{"id": "86132f32eb93d75043088bacaaef293f", "source": "handbook", "document": "hr-only/pay.md", "cited": true}, {"id": "7d17e574fd62bc645e3fde77130eda6d", "source": "handbook", "document": "laptops.md", "cited": false}, {"id": "4c0e22a5a8b818cee4e1ebb2ea7b6761", "source": "handbook", "document": "leave.md", "cited": false}, {"id": "8cef95a97fa926115dff9410dff3df29", "source": "handbook", "document": "leave.md", "cited": false}]','{"scores": {"86132f32eb93d75043088bacaaef293f": 1.0, "7d17e574fd62bc645e3fde77130eda6d": 0.0, "4c0e22a5a8b818cee4e1ebb2ea7b6761": 0.0, "8cef95a97fa926115dff9410dff3df29": 0.0}, "dropped": [], "query": "What is the salary band for senior engineers?", "cached": false, "degraded": [], "timings_ms": {"total": 13, "rewrite": 0, "search": 4, "rerank": 3, "write": 5}, "tokens": {"input": 100, "output": 20}}');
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
	markdown TEXT NOT NULL,
	PRIMARY KEY (source, id)
);
INSERT INTO "documents" VALUES('handbook','hr-only/pay.md','d9231113b54f','407746d3e843:67:1798208317367569456:1798208317367569456','cf009ac68adb751d9340f7b6280f487e','hr-only/pay.md','abf8c0a3794657eb53ae','Pay bands','https://wiki.example.com/hr-only/pay.md',1.79820831736756944654e+09,'','[]',0,'# Pay bands

The salary band for senior engineers is 88,000 euros.
');
INSERT INTO "documents" VALUES('handbook','laptops.md','d9231113b54f','407746d3e843:76:1798208317367461774:1798208317367461774','9871e15e927f750b652c0b90627007fb','laptops.md','f7da4c5991f831c9fed6','Laptops','https://wiki.example.com/laptops.md',1.7982083173674616814e+09,'','[]',0,'# Laptops

Laptops are replaced every 3 years. Contractors bring their own.
');
INSERT INTO "documents" VALUES('handbook','leave.md','d9231113b54f','407746d3e843:134:1798208317367369571:1798208317367369571','81500f0189f5164bce0601b90ca94ba1','leave.md','f7da4c5991f831c9fed6','Annual leave','https://wiki.example.com/leave.md',1.7982083173673696518e+09,'','[]',0,'# Annual leave

## Employees

Employees get 25 days of annual leave a year.

## Contractors

Contractors get 10 unpaid days of leave.
');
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
	answer_id TEXT,
	CONSTRAINT uq_inbox_message UNIQUE (platform, channel, message_id)
);
INSERT INTO "inbox" VALUES(1,'slack','C1','1798208320.000002','1798208320.000002','UBO','mention','How much annual leave do employees get?',0,'{}',1.798208320168816328e+09,'done',NULL,1.79820834017435288425e+09,1,'C1','1798208320.000002','1798208320.000005','bde86a9b37984680b8bf8f3c4ec5c528');
INSERT INTO "inbox" VALUES(2,'slack','C1','1798208320.000006','1798208320.000006','UBO','mention','Where do bicycles park?',0,'{}',1.79820832025799083706e+09,'done',NULL,1.79820834026374983785e+09,1,'C1','1798208320.000006','1798208320.000009','f010cd9627d34c5d9b04471af849e641');
INSERT INTO "inbox" VALUES(3,'slack','DUANA','1798208320.000010','','UANA','direct','What is the salary band for senior engineers?',0,'{}',1.79820832028592491151e+09,'done',NULL,1.79820834029115343092e+09,1,'DUANA','','1798208320.000012','63b49d9a327247c3a009b164523bbc76');
INSERT INTO "inbox" VALUES(4,'slack','CANY','trigger.13','trigger.13','UANA','command','status',0,'{}',1.79820832033136081698e+09,'done',NULL,1.79820834033510971072e+09,1,'CANY','trigger.13','',NULL);
CREATE TABLE leases (
	name TEXT NOT NULL,
	holder TEXT NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (name)
);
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
CREATE TABLE rules (
	id TEXT NOT NULL,
	layers TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "rules" VALUES('abf8c0a3794657eb53ae','[["everyone"], ["group:hr"]]');
INSERT INTO "rules" VALUES('f7da4c5991f831c9fed6','[["everyone"]]');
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
	sweep_error TEXT,
	PRIMARY KEY (name)
);
INSERT INTO "sources" VALUES('handbook','{"readers": ["everyone"], "restrict": [["hr-only/**", ["group:hr"]]], "mirrors": false, "company": [], "external_models": true}',NULL,1.79820831974174213411e+09,1.7982083201622381211e+09,NULL,'{"added": 3, "changed": 0, "removed": 0, "unchanged": 0, "failed": 0}',0,NULL,NULL);
CREATE TABLE state (
	"key" TEXT NOT NULL,
	value JSON NOT NULL,
	PRIMARY KEY ("key")
);
INSERT INTO "state" VALUES('spare','""');
INSERT INTO "state" VALUES('collection','{"name": "footnote_e5906f980ac9", "embedder": "cohere:embed-v4.0", "identity": "cohere:embed-v4.0"}');
INSERT INTO "state" VALUES('generation','"cf1ad0bb8376464cad48e20eac30b308"');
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('inbox',4);
COMMIT;
