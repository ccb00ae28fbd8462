-- A catalog in format 0002, as a bot left it in the middle of its work. It holds a queued question,
-- a draft that waits for an expert, votes, a reply that awaits its correction, a withdrawn one, a
-- deeper one and a private one. Never edit it: every later migration is tried on it.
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
INSERT INTO "answers" VALUES('2237d4c73396412ab84a27c0bb08ed6c',1.79828979028674459461e+09,'slack:UBO','[["anyone", "everyone"]]','How much annual leave do employees get?','answered','**Annual leave › Employees**
Employees get 25 days of annual leave a year. [1]','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "How much annual leave do employees get?", "confidence": 1.0, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 37, "rewrite": 0, "search": 30, "rerank": 5, "write": 2}, "tokens": {"input": 0, "output": 0}}','bo@example.com','72f9b26efae7f0558a984051fe28e8c8','public','',NULL,37,0,0,0,'open',NULL);
INSERT INTO "answers" VALUES('45ca55ebebed4a558fb5fb8649a55657',1.79828979038087368013e+09,'slack:UBO','[["anyone", "everyone"]]','How often are laptops replaced?','answered','**Laptops**
Laptops are replaced every 3 years. Contractors bring their own. [1]','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "How often are laptops replaced?", "confidence": 0.6667, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 14, "rewrite": 0, "search": 10, "rerank": 3, "write": 2}, "tokens": {"input": 0, "output": 0}}','bo@example.com','2b15a6ee1ea4880ca0b2d06fadbb564b','public','',NULL,14,0,0,0,NULL,NULL);
INSERT INTO "answers" VALUES('9fc67f6c2db645adaf95397aa5fc83c9',1.79828979068844842909e+09,'slack:UBO','[["anyone", "everyone"]]','How often are laptops replaced?','answered','**Laptops**
Laptops are replaced every 3 years. Contractors bring their own. [1]','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "How often are laptops replaced?", "confidence": 0.6667, "cached": false, "degraded": [], "steps": ["Following the links between pages"], "timings_ms": {"total": 33, "rewrite": 0, "search": 27, "rerank": 4, "write": 2}, "tokens": {"input": 0, "output": 0}}','bo@example.com','2b15a6ee1ea4880ca0b2d06fadbb564b','public','',NULL,33,0,0,0,NULL,NULL);
INSERT INTO "answers" VALUES('68969cb0c822441eb7a5be90362d6cc1',1.79828979243494033808e+09,'slack:UANA','[["anyone", "everyone"]]','What is the salary band for senior engineers?','declined','I found nothing on that in the pages this channel can see. You can ask #ask-people.','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "What is the salary band for senior engineers?", "confidence": 0.0, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 20, "rewrite": 0, "search": 14, "rerank": 6, "write": 0}, "tokens": {"input": 0, "output": 0}}','ana@example.com','f0be51c0c07ed24e353cf85256352271','public','',NULL,20,0,0,0,'open',NULL);
INSERT INTO "answers" VALUES('5b2996a38ed045ae8f359ea4a0aa515a',1.79828979245936751364e+09,'slack:UANA','[["anyone", "everyone", "group:hr", "user:ana@example.com"]]','What is the salary band for senior engineers?','answered','**Pay bands**
The salary band for senior engineers is 88,000 euros. [1]','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "What is the salary band for senior engineers?", "confidence": 1.0, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 12, "rewrite": 0, "search": 6, "rerank": 4, "write": 2}, "tokens": {"input": 0, "output": 0}}','ana@example.com','f0be51c0c07ed24e353cf85256352271','private','',NULL,12,0,0,0,NULL,NULL);
INSERT INTO "answers" VALUES('e1cb0e1d68da4f928a14c20032821fc6',1.79828979349731659896e+09,'slack:UCY','[["anyone", "everyone"]]','Where do visitors park?','answered','','{"generation": "8a1a189c3d684b819a6e9fd03e8ba837", "query": "Where do visitors park?", "confidence": 0.6667, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 19, "rewrite": 0, "search": 11, "rerank": 5, "write": 2}, "tokens": {"input": 0, "output": 0}, "withdrawn": true}','cy@example.com','2c338629c7613e7fb5b45fd61a23800d','public','',1.79828979406268143655e+09,19,0,0,0,NULL,NULL);
INSERT INTO "answers" VALUES('8a8f44782e9e44408d980a03df59c4f1',1.79828979616869020466e+09,'slack:UBO','[["anyone", "everyone"]]','When are travel expenses reimbursed?','answered','**Travel**
Travel expenses are reimbursed within 14 days. [1]','{"generation": "1ca9fff9cb03453698e2dc13cdf536ed", "query": "When are travel expenses reimbursed?", "confidence": 0.75, "cached": false, "degraded": [], "steps": [], "timings_ms": {"total": 15, "rewrite": 0, "search": 9, "rerank": 4, "write": 2}, "tokens": {"input": 0, "output": 0}, "subject": "travel", "experts": ["user:eli@example.com"], "drafts": [["DUELI", "1798289796.000035"]]}','bo@example.com','dfa541226800594177867fa96e06481c','public','waiting',NULL,15,0,0,0,NULL,NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created_at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	rule TEXT
);
INSERT INTO "audit" VALUES(1,1.79828979352500915528e+09,'ana@example.com','purge','handbook:parking.md','[["everyone"]]');
INSERT INTO "audit" VALUES(2,1.79828979612709212304e+09,'ana@example.com','sensitive','travel user:eli@example.com',NULL);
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
INSERT INTO "corrections" VALUES('2237d4c73396412ab84a27c0bb08ed6c',1.79828979923781609537e+09,1.79828979923781609537e+09,0,0);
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
INSERT INTO "documents" VALUES('handbook','expenses.md','4d7824aac639','d7568cb2a386:57:1798289785642803630:1798289785642803630','57f3ebc9a535bf6cebe9efedb9722429','expenses.md','f7da4c5991f831c9fed6','Travel','https://wiki.example.com/expenses.md',1.79828978564280366901e+09,'','[]',0,'# Travel

Travel expenses are reimbursed within 14 days.
',0,2);
INSERT INTO "documents" VALUES('handbook','hr-only/pay.md','4d7824aac639','d7568cb2a386:67:1798289785642481878:1798289785642481878','cf009ac68adb751d9340f7b6280f487e','hr-only/pay.md','abf8c0a3794657eb53ae','Pay bands','https://wiki.example.com/hr-only/pay.md',1.79828978564248180387e+09,'','[]',0,'# Pay bands

The salary band for senior engineers is 88,000 euros.
',0,2);
INSERT INTO "documents" VALUES('handbook','laptops.md','4d7824aac639','d7568cb2a386:76:1798289785642359067:1798289785642359067','9871e15e927f750b652c0b90627007fb','laptops.md','f7da4c5991f831c9fed6','Laptops','https://wiki.example.com/laptops.md',1.79828978564235901832e+09,'','[]',0,'# Laptops

Laptops are replaced every 3 years. Contractors bring their own.
',0,2);
INSERT INTO "documents" VALUES('handbook','leave.md','4d7824aac639','d7568cb2a386:134:1798289797194484302:1798289797194484302','1468cd143beb74610585a6dae9934c7f','leave.md','f7da4c5991f831c9fed6','Annual leave','https://wiki.example.com/leave.md',1.79828979719448423381e+09,'','[]',0,'# Annual leave

## Employees

Employees get 28 days of annual leave a year.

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
INSERT INTO "feedback" VALUES('2237d4c73396412ab84a27c0bb08ed6c','bo@example.com','helpful','');
INSERT INTO "feedback" VALUES('2237d4c73396412ab84a27c0bb08ed6c','cy@example.com','unhelpful','Too short.');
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
INSERT INTO "inbox" VALUES(1,'slack','C1','1798289790.000002','1798289790.000002','UBO','mention','',0,'{"team": "T1", "is_shared": false}',1.79828979023355937007e+09,'done',NULL,1.79828981023555874822e+09,1,'C1','1798289790.000002','1798289790.000005','2237d4c73396412ab84a27c0bb08ed6c',1.79828979023355937007e+09,0);
INSERT INTO "inbox" VALUES(2,'slack','C1','trigger.6','2237d4c73396412ab84a27c0bb08ed6c','UBO','press','',0,'{"action": "helpful", "value": "2237d4c73396412ab84a27c0bb08ed6c", "thread": null}',1.79828979030859541893e+09,'done',NULL,1.79828981030988860126e+09,1,'C1','2237d4c73396412ab84a27c0bb08ed6c','',NULL,1.79828979030859541893e+09,1);
INSERT INTO "inbox" VALUES(3,'slack','C1','trigger.8','2237d4c73396412ab84a27c0bb08ed6c','UCY','press','',0,'{"action": "unhelpful", "value": "2237d4c73396412ab84a27c0bb08ed6c", "thread": null}',1.79828979033332133296e+09,'done',NULL,1.79828981033454394339e+09,1,'C1','2237d4c73396412ab84a27c0bb08ed6c','',NULL,1.79828979033332133296e+09,1);
INSERT INTO "inbox" VALUES(4,'slack','C1','trigger.10','2237d4c73396412ab84a27c0bb08ed6c','UCY','press','',0,'{"action": "reason", "value": "2237d4c73396412ab84a27c0bb08ed6c", "thread": null}',1.79828979034750533099e+09,'done',NULL,1.79828981034858298299e+09,1,'C1','2237d4c73396412ab84a27c0bb08ed6c','',NULL,1.79828979034750533099e+09,1);
INSERT INTO "inbox" VALUES(5,'slack','C1','1798289790.000012','1798289790.000012','UBO','mention','',0,'{"team": "T1", "is_shared": false}',1.79828979036025619507e+09,'done',NULL,1.79828981036117887494e+09,1,'C1','1798289790.000012','1798289790.000015','45ca55ebebed4a558fb5fb8649a55657',1.79828979036025619507e+09,0);
INSERT INTO "inbox" VALUES(6,'slack','C1','trigger.16','45ca55ebebed4a558fb5fb8649a55657','UBO','press','',0,'{"action": "deeper", "value": "45ca55ebebed4a558fb5fb8649a55657", "thread": null}',1.79828979039378786088e+09,'done',NULL,1.79828981039499402041e+09,1,NULL,NULL,NULL,NULL,1.79828979039378786088e+09,1);
INSERT INTO "inbox" VALUES(7,'slack','C1','1798289790.000012+deep','1798289790.000012','UBO','mention','',0,'{"team": "T1", "is_shared": false, "deep": true, "asked_at": 1798289790.3602562}',1.79828979040104532244e+09,'done',NULL,1798289810.6486,1,'C1','1798289790.000012','1798289790.000018','9fc67f6c2db645adaf95397aa5fc83c9',1.79828979040104532244e+09,0);
INSERT INTO "inbox" VALUES(8,'slack','C1','1798289792.000019','1798289792.000019','UANA','mention','',0,'{"team": "T1", "is_shared": false}',1.7982897924032146931e+09,'done',NULL,1.79828981240449070925e+09,1,'C1','1798289792.000019','1798289792.000022','68969cb0c822441eb7a5be90362d6cc1',1.7982897924032146931e+09,0);
INSERT INTO "inbox" VALUES(9,'slack','C1','1798289792.000019+','1798289792.000019','UANA','mention','',0,'{"team": "T1", "is_shared": false}',1.79828979246438622478e+09,'done',NULL,1.79828979246438622478e+09,1,'DUANA','','1798289792.000023','5b2996a38ed045ae8f359ea4a0aa515a',0.0,0);
INSERT INTO "inbox" VALUES(10,'slack','C1','1798289793.000024','1798289793.000024','UCY','mention','',0,'{"team": "T1", "is_shared": false}',1.79828979346709108347e+09,'done',NULL,1.79828981346844196317e+09,1,'C1','1798289793.000024','1798289793.000027','e1cb0e1d68da4f928a14c20032821fc6',1.79828979346709108347e+09,0);
INSERT INTO "inbox" VALUES(11,'slack','CANY','trigger.28','trigger.28','UANA','command','',0,'{}',1.79828979351168274881e+09,'done',NULL,1.79828981351324176788e+09,1,'CANY','trigger.28','',NULL,1.79828979351168274881e+09,1);
INSERT INTO "inbox" VALUES(12,'slack','CANY','trigger.30','trigger.30','UANA','command','',0,'{}',1.79828979611787271499e+09,'done',NULL,1.79828981611912703513e+09,1,'CANY','trigger.30','',NULL,1.79828979611787271499e+09,1);
INSERT INTO "inbox" VALUES(13,'slack','C1','1798289796.000032','1798289796.000032','UBO','mention','',0,'{"team": "T1", "is_shared": false}',1.79828979614278149602e+09,'done',NULL,1.79828981614403963086e+09,1,'C1','1798289796.000032','1798289796.000036','8a8f44782e9e44408d980a03df59c4f1',1.79828979614278149602e+09,0);
INSERT INTO "inbox" VALUES(14,'slack','C1','1798289799.000037','1798289799.000037','UCY','mention','How many days of leave do contractors get?',0,'{"team": "T1", "is_shared": false}',1.79828980054224109646e+09,'waiting',NULL,1.79828980054224109646e+09,0,NULL,NULL,NULL,NULL,1.79828980054224109646e+09,0);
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
INSERT INTO "names" VALUES('handbook','expenses.md',899580693712667649,NULL,0);
INSERT INTO "names" VALUES('handbook','expenses.md',689442521042642874,NULL,0);
INSERT INTO "names" VALUES('handbook','expenses.md',9170214219787643,'travel',0);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',905579163105392087,NULL,0);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',1139578446008218904,NULL,0);
INSERT INTO "names" VALUES('handbook','hr-only/pay.md',380105364560109789,'pay bands',0);
INSERT INTO "names" VALUES('handbook','laptops.md',232563825506883081,NULL,0);
INSERT INTO "names" VALUES('handbook','laptops.md',722587751110699027,NULL,0);
INSERT INTO "names" VALUES('handbook','laptops.md',168129026972793693,'laptops',0);
INSERT INTO "names" VALUES('handbook','leave.md',201198336427089803,NULL,0);
INSERT INTO "names" VALUES('handbook','leave.md',811421700191200686,NULL,0);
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
INSERT INTO "passages" VALUES('2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0,'4dce239e6905fc61c971d110706e620b','Travel','[]','travel','Travel expenses are reimbursed within 14 days.');
INSERT INTO "passages" VALUES('86132f32eb93d75043088bacaaef293f','handbook','hr-only/pay.md',1,'c2f580cf1039b059c6fd6d7ff7d71545','Pay bands','[]','pay-bands','The salary band for senior engineers is 88,000 euros.');
INSERT INTO "passages" VALUES('7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',2,'d2263dacd50b5b09ec4be0b9de2abab1','Laptops','[]','laptops','Laptops are replaced every 3 years. Contractors bring their own.');
INSERT INTO "passages" VALUES('c5c978f78c3bd1939fddc6a4d88cb3a1','handbook','leave.md',0,'3efe46ef579ed0fc3542afe8f692b424','Annual leave','["Employees"]','employees','Employees get 28 days of annual leave a year.');
INSERT INTO "passages" VALUES('4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',1,'1e1814aca44d364b9bf2dad1504a6af7','Annual leave','["Contractors"]','contractors','Contractors get 10 unpaid days of leave.');
CREATE TABLE purges (
	source TEXT NOT NULL, 
	document TEXT NOT NULL, 
	names JSON NOT NULL, 
	removed_at DOUBLE, 
	PRIMARY KEY (source, document)
);
INSERT INTO "purges" VALUES('handbook','parking.md','["4be72369174eae1e5e52a7f2809a28b3", "9f32cc1692eac8fc391f7288f705a84e", "9d7c62faaaed9199d83a2bd798b23331", "9a1a693aa1a0473214d3931e3b5742b1"]',NULL);
CREATE TABLE rules (
	id TEXT NOT NULL, 
	layers TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "rules" VALUES('f7da4c5991f831c9fed6','[["everyone"]]');
INSERT INTO "rules" VALUES('abf8c0a3794657eb53ae','[["everyone"], ["group:hr"]]');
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
INSERT INTO "sources" VALUES('handbook','{"readers": ["everyone"], "restrict": [["hr-only/**", ["group:hr"]]], "mirrors": false, "company": [], "external_models": true}',NULL,1.79828979908605647089e+09,1.79828979928139567378e+09,NULL,'{"added": 0, "changed": 1, "removed": 0, "unchanged": 3, "failed": 0}',0,NULL,NULL,0,NULL);
CREATE TABLE state (
	"key" TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "state" VALUES('pages address','"http://127.0.0.1:41185"');
INSERT INTO "state" VALUES('spare','""');
INSERT INTO "state" VALUES('collection','{"name": "footnote_0a4c1f8165a7", "embedder": "cohere:embed-v4.0", "identity": "cohere:embed-v4.0"}');
INSERT INTO "state" VALUES('generation','"463e59e4aa524693863427b15634461c"');
INSERT INTO "state" VALUES('subjects','[{"name": "travel", "words": ["travel", "expense"], "experts": ["user:eli@example.com"]}]');
CREATE TABLE tallies (
	name TEXT NOT NULL, 
	day INTEGER NOT NULL, 
	count BIGINT NOT NULL, 
	PRIMARY KEY (name, day)
);
INSERT INTO "tallies" VALUES('corrections',20813,1);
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
INSERT INTO "uses" VALUES('2237d4c73396412ab84a27c0bb08ed6c',0,'cited','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',1.0);
INSERT INTO "uses" VALUES('2237d4c73396412ab84a27c0bb08ed6c',1,'given','4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',6.66666666666666629659e-01);
INSERT INTO "uses" VALUES('2237d4c73396412ab84a27c0bb08ed6c',2,'given','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',0.0);
INSERT INTO "uses" VALUES('45ca55ebebed4a558fb5fb8649a55657',0,'cited','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',6.66666666666666629659e-01);
INSERT INTO "uses" VALUES('45ca55ebebed4a558fb5fb8649a55657',1,'given','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',0.0);
INSERT INTO "uses" VALUES('45ca55ebebed4a558fb5fb8649a55657',2,'given','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.0);
INSERT INTO "uses" VALUES('9fc67f6c2db645adaf95397aa5fc83c9',0,'cited','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',6.66666666666666629659e-01);
INSERT INTO "uses" VALUES('9fc67f6c2db645adaf95397aa5fc83c9',1,'given','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',0.0);
INSERT INTO "uses" VALUES('9fc67f6c2db645adaf95397aa5fc83c9',2,'given','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.0);
INSERT INTO "uses" VALUES('68969cb0c822441eb7a5be90362d6cc1',0,'nearest','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.0);
INSERT INTO "uses" VALUES('5b2996a38ed045ae8f359ea4a0aa515a',0,'cited','86132f32eb93d75043088bacaaef293f','handbook','hr-only/pay.md',1.0);
INSERT INTO "uses" VALUES('5b2996a38ed045ae8f359ea4a0aa515a',1,'given','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.0);
INSERT INTO "uses" VALUES('5b2996a38ed045ae8f359ea4a0aa515a',2,'given','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',0.0);
INSERT INTO "uses" VALUES('e1cb0e1d68da4f928a14c20032821fc6',0,'given','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.0);
INSERT INTO "uses" VALUES('e1cb0e1d68da4f928a14c20032821fc6',1,'given','4c0e22a5a8b818cee4e1ebb2ea7b6761','handbook','leave.md',0.0);
INSERT INTO "uses" VALUES('8a8f44782e9e44408d980a03df59c4f1',0,'cited','2cca930063cb12a15494f80cb99c1680','handbook','expenses.md',0.75);
INSERT INTO "uses" VALUES('8a8f44782e9e44408d980a03df59c4f1',1,'given','8cef95a97fa926115dff9410dff3df29','handbook','leave.md',0.0);
INSERT INTO "uses" VALUES('8a8f44782e9e44408d980a03df59c4f1',2,'given','7d17e574fd62bc645e3fde77130eda6d','handbook','laptops.md',0.0);
CREATE TABLE vectors (
	text_hash TEXT NOT NULL, 
	embedder TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (text_hash, embedder)
);
INSERT INTO "vectors" VALUES('4dce239e6905fc61c971d110706e620b','cohere:embed-v4.0',X'00000000000000002EF9E43E000000002EF9E43E2EF9E43E2EF9E43E000000000000000000000000000000000000000000000000000000002EF9E43E00000000');
INSERT INTO "vectors" VALUES('c2f580cf1039b059c6fd6d7ff7d71545','cohere:embed-v4.0',X'00000000000000000000000000000000F304B53E00000000F304B53E0000000000000000F304B53E00000000F304B53E0000000000000000F304353F00000000');
INSERT INTO "vectors" VALUES('d2263dacd50b5b09ec4be0b9de2abab1','cohere:embed-v4.0',X'000000000000000000000000000000000000000000000000ABAAAA3EABAA2A3F0000000000000000ABAAAA3EABAAAA3EABAAAA3EABAAAA3E0000000000000000');
INSERT INTO "vectors" VALUES('1e1814aca44d364b9bf2dad1504a6af7','cohere:embed-v4.0',X'2EF9E43E00000000000000000000000000000000000000002EF9E43E2EF9E43E2EF9E43E000000000000000000000000000000002EF9E43E0000000000000000');
INSERT INTO "vectors" VALUES('3efe46ef579ed0fc3542afe8f692b424','cohere:embed-v4.0',X'9084C13E00000000000000000000000000000000000000009084C13E9084413F000000000000000000000000000000009084C13E000000000000000000000000');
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
INSERT INTO "sqlite_sequence" VALUES('inbox',14);
INSERT INTO "sqlite_sequence" VALUES('audit',2);
COMMIT;
