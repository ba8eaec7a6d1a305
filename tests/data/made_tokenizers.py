"""GPT-2's tokenizer, and small ones that split text as other model families do."""

from functools import cache

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

_TEXT = ["When Mary and John went out, John gave a drink to Mary\n", *(f"{n} + {n} = {n}" for n in range(1000))] * 3


@cache
def gpt2():
    return AutoTokenizer.from_pretrained("openai-community/gpt2")


@cache
def digits_in_groups(size):
    """A lone space before a number, then `size` digits a token: 3 as in Llama 3, 1 as in Qwen."""
    tokenizer = Tokenizer(models.BPE())
    pattern = Regex(rf"\p{{N}}{{1,{size}}}| ?\p{{L}}+| ?[^\s\p{{L}}\p{{N}}]+|\s")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(pattern, "isolated"), pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=["<end>"], show_progress=False)
    tokenizer.train_from_iterator(_TEXT, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>")


@cache
def for_chat(bos=None):
    """With no `bos` it has only the end of a turn, like Qwen. With one it adds it to every text, like Llama."""
    tokenizer = Tokenizer.from_str(digits_in_groups(1).backend_tokenizer.to_str())
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", "<s>"])
    if bos:
        tokenizer.post_processor = processors.TemplateProcessing(f"{bos} $A", None, [(bos, tokenizer.token_to_id(bos))])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=bos, eos_token="<|im_end|>")


@cache
def sentencepiece():
    """Adds a space at the start of a text and drops it when decoding, as Mistral's does."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(prepend_scheme="first"), pre_tokenizers.Split(Regex(r"\d|\n|,"), "isolated")]
    )
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    trainer = trainers.BpeTrainer(special_tokens=["<unk>", "<s>"], show_progress=False)
    tokenizer.train_from_iterator(_TEXT, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", unk_token="<unk>")
