# Runs a pipeline file as a Make DAG, through the separate binaries:
#
#   make -f pipeline.mk PIPELINE=shop.yaml [OUT=folder] [SET='date=2025-01-31 ...'] [-j]
#
# To swap a stage, set its variable to another program. That gets the stage's arguments:
#
#   [INPUT] --pipeline FILE [--name ANALYSIS] [--set NAME=VALUE]... -o FOLDER

# The binaries' folder, with a closing slash; empty to use the PATH.
BIN =
# More flags for every stage that is not swapped, such as --threads 2.
FLAGS =
SESSIONIZE = $(BIN)sessionize
SEGMENT = $(BIN)segment
MATCH = $(BIN)match
RETENTION = $(BIN)retention
AGGREGATE = $(BIN)aggregate

quoted = '$(subst ','\'',$1)'
variables = $(foreach pair,$(SET),--set $(call quoted,$(pair)))
# A swapped stage may call `eventrail plan` too.
export PATH := $(if $(BIN),$(abspath $(BIN)):)$(PATH)
plan := $(shell $(BIN)eventrail plan --make $(call quoted,$(PIPELINE)) $(variables) $(if $(OUT),-o $(call quoted,$(OUT))))
ifeq ($(plan),)
    $(error cannot plan PIPELINE=$(PIPELINE))
endif
out := $(firstword $(plan))
results :=

.PHONY: pipeline
pipeline: $(out)/report.html

# Another program's folder has no manifest, so our stage would refuse to replace it: it gets a name of its own.
suffix_of = $(if $(filter file,$(origin $1)),,.swapped)

# $1 is the task, $2 its stage, $3 the task that it reads or `-`, and $4 the key of its settings and files.
# A mark is named for the key and the program. When either changes there is a new mark, newer than the output.
define task
folder.$1 := $(out)/$1$(call suffix_of,$2)
mark.$1 := $(out)/.stamps/$1/$4-$(firstword $(shell echo $(call quoted,$($2) $(folder.$3)) | cksum))
results += $(if $(filter AGGREGATE,$2),$$(folder.$1))

$$(mark.$1):
	@rm -rf $$(@D) && mkdir -p $$(@D) && touch $$@

# A stage that fails after writing, as on a failed check, must not pass for up to date.
$$(folder.$1): $$(mark.$1) $(folder.$3)
	$$(strip $$($2) $(folder.$3) --pipeline $$(call quoted,$$(PIPELINE)) $(if $(findstring /,$1),--name $(notdir $1)) \
	    $$(variables) $(if $(call suffix_of,$2),,$$(FLAGS)) -o $$@) || { status=$$$$?; rm -f $$<; exit $$$$status; }
	@touch $$@
endef
task_of = $(call task,$(word 1,$1),$(word 2,$1),$(word 3,$1),$(word 4,$1))
$(foreach line,$(wordlist 2,$(words $(plan)),$(plan)),$(eval $(call task_of,$(subst :, ,$(line)))))

# Taking an analysis out of the file changes the report too.
$(out)/report.html: $(results) $(PIPELINE) $(if $(results),,$(folder.sessions))
	$(if $(results),$(BIN)eventrail report $(strip $(results)) -o $@)
